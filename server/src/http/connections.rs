//! Accepts connections. axum's own loop would take any number, and keep one that has fallen silent for ever.

use super::bodies;
use super::crowd::Crowd;
use axum::Router;
use axum::body::Body;
use axum::extract::{ConnectInfo, Request};
use axum::serve::Listener;
use futures_util::FutureExt;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use service::Service;
use std::convert::Infallible;
use std::time::Duration;
use tokio::net::TcpListener;
use tokio_io_timeout::TimeoutWriter;

/// For the head of a request. It is longer than proxies keep an idle connection, so that they close first.
const LONGEST_SILENCE: Duration = Duration::from_secs(120);
/// For a client that reads nothing of its answer.
const LONGEST_STALL: Duration = Duration::from_secs(60);
const LARGEST_HEAD: usize = 32 << 10;

/// How many connections the process's limit on open files leaves room for. It raises that limit as far as it may.
pub fn connection_capacity() -> usize {
    const MOST: u64 = 4_096;
    /// For the database, repositories and git's pipes.
    const OTHER_FILES: u64 = 320;
    /// Each connection may have one to an upstream beside it.
    const WANTED: u64 = 2 * MOST + OTHER_FILES;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let current = current.unwrap_or(WANTED);
    let raised = maximum.unwrap_or(WANTED).min(WANTED).max(current);
    let files = setrlimit(Resource::Nofile, Rlimit { current: Some(raised), maximum }).map_or(current, |()| raised);
    (files.saturating_sub(OTHER_FILES) / 2).clamp(16, MOST) as usize
}

/// Once `stop` has come it accepts no more, and returns when every request under way is answered.
pub async fn serve(
    mut listener: TcpListener,
    service: Service,
    router: Router,
    capacity: usize,
    stop: impl Future<Output = ()>,
) {
    // Otherwise each request would build its route anew.
    let router: Router = router.with_state(());
    let open = GracefulShutdown::new();
    let crowd = Crowd::new(capacity);
    let mut http = hyper::server::conn::http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(LONGEST_SILENCE).max_buf_size(LARGEST_HEAD);
    let accept = async {
        loop {
            let (stream, peer) = Listener::accept(&mut listener).await;
            let member = crowd.join().await;
            // Without this a page waits 40 ms for the acknowledgement of its first packet.
            _ = stream.set_nodelay(true);
            let mut stream = TimeoutWriter::new(stream);
            stream.set_timeout(Some(LONGEST_STALL));
            let service = service.clone();
            let router = router.clone();
            let asking = member.clone();
            let answer = hyper::service::service_fn(move |mut request: Request<_>| {
                request.extensions_mut().insert(ConnectInfo(peer));
                bodies::answer(service.clone(), router.clone(), asking.clone(), request.map(Body::new))
                    .map(Ok::<_, Infallible>)
            });
            let connection = open.watch(http.serve_connection(TokioIo::new(Box::pin(stream)), answer));
            tokio::spawn(async move {
                tokio::select! {
                    biased;
                    _ = connection => {}
                    () = member.evicted() => {}
                }
            });
        }
    };
    tokio::select! {
        () = accept => {}
        () = stop => {}
    }
    drop(listener);
    open.shutdown().await;
}
