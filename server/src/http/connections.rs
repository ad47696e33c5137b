//! Accepts connections. axum's own loop would keep one that has fallen silent for ever.

use axum::Router;
use axum::extract::{ConnectInfo, Request};
use axum::serve::Listener;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use std::time::Duration;
use tokio::net::TcpListener;
use tower::ServiceExt;

/// For the head of a request. It is longer than proxies keep an idle connection, so that they close first.
const LONGEST_SILENCE: Duration = Duration::from_secs(120);

/// Once `stop` has come it accepts no more, and returns when every request under way is answered.
pub async fn serve(mut listener: TcpListener, router: Router, stop: impl Future<Output = ()>) {
    // Otherwise each request would build its route anew.
    let router: Router = router.with_state(());
    let (open, mut http) = (GracefulShutdown::new(), hyper::server::conn::http1::Builder::new());
    http.timer(TokioTimer::new()).header_read_timeout(LONGEST_SILENCE);
    let accept = async {
        loop {
            let (stream, peer) = Listener::accept(&mut listener).await;
            // Without this a page waits 40 ms for the acknowledgement of its first packet.
            _ = stream.set_nodelay(true);
            let router = router.clone();
            let answer = hyper::service::service_fn(move |mut request: Request<_>| {
                request.extensions_mut().insert(ConnectInfo(peer));
                router.clone().oneshot(request)
            });
            tokio::spawn(open.watch(http.serve_connection(TokioIo::new(stream), answer)));
        }
    };
    tokio::select! {
        () = accept => {}
        () = stop => {}
    }
    drop(listener);
    open.shutdown().await;
}
