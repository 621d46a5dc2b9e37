//! Prints the folder of each model named, downloading it first if need be.

use std::process::ExitCode;

fn main() -> ExitCode {
    for name in std::env::args().skip(1) {
        match hearken_files::hub::model_folder(&name) {
            Ok(folder) => println!("{}", folder.display()),
            Err(error) => {
                eprintln!("{error}");
                return ExitCode::FAILURE;
            }
        }
    }
    ExitCode::SUCCESS
}
