//! Accepts connections until it is told to stop, and then lets them finish.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpSocket;

use crate::app::App;
use crate::limits::{PATIENCE, Peer};

/// The time that requests in progress get after the signal.
const DRAIN: Duration = Duration::from_secs(120);
const BACKLOG: u32 = 1024;
/// The wait after a connection could not be accepted, as when file handles run out.
const PAUSE: Duration = Duration::from_millis(100);

/// Binds `address`. Connections are refused until [`serve`] is ready for them.
pub(crate) fn reserve(address: SocketAddr) -> Result<TcpSocket> {
    let bind = || {
        let socket = if address.is_ipv4() {
            TcpSocket::new_v4()
        } else {
            TcpSocket::new_v6()
        }?;
        // On Windows, this would let it take a port that is in use.
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address).map(|()| socket)
    };
    bind().with_context(|| format!("cannot listen on {address}"))
}

/// Ends at SIGTERM or Ctrl-C.
#[cfg(unix)]
fn stop() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (
        signal(SignalKind::terminate())?,
        signal(SignalKind::interrupt())?,
    );
    Ok(async move {
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
    })
}

#[cfg(not(unix))]
fn stop() -> std::io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}

pub(crate) async fn serve(socket: TcpSocket, app: Arc<App>) -> Result<()> {
    let (address, mut stopped) = (socket.local_addr()?, Box::pin(stop()?));
    let listener = socket
        .listen(BACKLOG)
        .with_context(|| format!("cannot listen on {address}"))?;
    let (service, connections) = (
        TowerToHyperService::new(crate::routes::router(&app)),
        GracefulShutdown::new(),
    );
    crate::keeper::start(&app);
    tracing::info!("listening on http://{address}");
    loop {
        let accepted =
            tokio::select! { accepted = listener.accept() => accepted, () = &mut stopped => break };
        let Ok((stream, peer)) = accepted else {
            tokio::time::sleep(PAUSE).await;
            continue;
        };
        let (service, _) = (service.clone(), stream.set_nodelay(true));
        let with_peer = service_fn(move |mut request: hyper::Request<_>| {
            request.extensions_mut().insert(Peer(peer.ip()));
            service.call(request)
        });
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(PATIENCE)
            .serve_connection(TokioIo::new(stream), with_peer);
        tokio::spawn(connections.watch(connection));
    }
    drop(listener);
    tracing::info!(
        "finishing {} requests; a second signal ends them",
        app.inference.queued()
    );
    let again = stop()?;
    let finished = async {
        connections.shutdown().await;
        app.tasks.close();
        app.tasks.wait().await;
    };
    tokio::select! {
        () = finished => {}
        () = again => {}
        () = tokio::time::sleep(DRAIN) => tracing::warn!("some requests did not finish in time"),
    }
    match &app.keeper {
        Some(keeper) => keeper.close().await,
        None => Ok(()),
    }
}
