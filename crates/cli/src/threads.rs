//! Keeps candle's own threads out of the way of ours.

/// Restarts the process with `CANDLE_NUM_THREADS=1`, unless that is set already.
///
/// candle splits large element-wise operations over a pool of spinning threads, which take the
/// cores from the rayon threads that do the real work: training loses about a fifth of its time.
/// The variable is the only switch, and a process cannot safely set its own. Where there is no
/// `exec`, or it fails, the command just runs slower.
pub fn keep_to_one_pool() {
    #[cfg(unix)]
    if std::env::var_os("CANDLE_NUM_THREADS").is_none()
        && let Ok(program) = std::env::current_exe()
    {
        use std::os::unix::process::CommandExt;
        let arguments = std::env::args_os().skip(1);
        let _ = std::process::Command::new(program)
            .args(arguments)
            .env("CANDLE_NUM_THREADS", "1")
            .exec();
    }
}
