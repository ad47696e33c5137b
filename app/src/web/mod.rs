//! From an HTTP request to a page. Only on the server.

mod cookie;
mod document;
mod flows;
mod functions;
mod posted;
mod shell;
mod visit;

pub use cookie::cookie;
pub use flows::Flows;
pub use functions::{FUNCTION_FIELD, OPENED_FIELD, PREVIEWED_FIELD, current_visit};
pub use visit::Visit;

use crate::PAGES;
use api::{Code, Problem, paths};
use axum::Router;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::{Method, StatusCode};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use leptos::prelude::*;
use service::Service;
use std::pin::Pin;

/// Holds the largest manifest even when every byte of it is escaped for a form.
pub const MAX_BODY: usize = 4 * yaml::MAX_BYTES;
const MAX_PUBLIC_BODY: usize = 64 << 10;

/// Excel reads a CSV as UTF-8 only if it begins with this. The API's files are for programs, and have none.
pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// The addresses of the embedded files.
#[derive(Clone, Copy)]
pub struct Assets {
    pub style: &'static str,
    pub script: &'static str,
    pub bindings: &'static str,
    pub icon: &'static str,
    pub fonts: [&'static str; 2],
}

#[derive(Clone)]
pub struct Panel {
    pub service: Service,
    pub assets: Assets,
    pub is_demo: bool,
    /// The peers whose `X-Forwarded-For` names the visitor.
    pub proxies: std::sync::Arc<[service::IpNet]>,
}

type Lazy = Box<dyn FnOnce() -> AnyView + Send>;

pub enum Page {
    Shown {
        title: String,
        body: Lazy,
        dialog: Option<Lazy>,
    },
    Elsewhere(String),
    /// To another origin. A redirect would do, but not at the end of a form: the policy forbids that.
    Leaving(String),
    Download(Response),
}

impl Page {
    /// The views are closures because components need the context that rendering provides.
    pub fn new<V: IntoView + 'static>(title: impl Into<String>, body: impl FnOnce() -> V + Send + 'static) -> Self {
        Self::Shown { title: title.into(), body: lazy(body), dialog: None }
    }

    pub fn with_dialog(mut self, shown: Option<Dialog>) -> Self {
        if let Self::Shown { dialog, .. } = &mut self {
            *dialog = shown.map(|shown| shown.0);
        }
        self
    }
}

pub struct Dialog(Lazy);

impl Dialog {
    pub fn new<V: IntoView + 'static>(dialog: impl FnOnce() -> V + Send + 'static) -> Self {
        Self(lazy(dialog))
    }
}

fn lazy<V: IntoView + 'static>(view: impl FnOnce() -> V + Send + 'static) -> Lazy {
    Box::new(|| view().into_any())
}

pub type Loading = Pin<Box<dyn Future<Output = Result<Page, Problem>> + Send>>;

pub struct Route {
    pub path: &'static str,
    /// Shown without a sign-in.
    pub is_public: bool,
    pub load: fn(Visit) -> Loading,
}

static NOT_FOUND: Route = Route {
    path: "",
    is_public: false,
    load: |_| Box::pin(async { Err(Code::NotFound.because("There is no page at this address.")) }),
};

impl Panel {
    pub fn router(self) -> Router {
        let mut router = Router::new()
            .route("/fn/{*name}", post(functions::call_from_script).layer(DefaultBodyLimit::max(MAX_BODY)));
        for route in PAGES {
            let handler = move |panel, request| serve(route, panel, request);
            let limit = DefaultBodyLimit::max(if route.is_public { MAX_PUBLIC_BODY } else { MAX_BODY });
            router = router.route(route.path, get(handler).post(handler).layer(limit));
        }
        router.fallback(get(|panel, request| serve(&NOT_FOUND, panel, request))).with_state(self)
    }
}

/// A form posts to its own page and names a server function, which answers where to go next, or a
/// secret for the page to show once. If it fails, the page is shown
/// again with the problem and with what was typed.
async fn serve(route: &'static Route, State(panel): State<Panel>, request: Request) -> Response {
    let is_post = request.method() == Method::POST;
    let (mut visit, request) = match Visit::begin(&panel, request).await {
        Ok(begun) => begun,
        Err(response) => return response,
    };
    if !route.is_public {
        visit.identify().await;
    }
    if is_post {
        match functions::call_from_form(&mut visit, request).await {
            Ok(serde_json::Value::String(location)) => return Redirect::to(&location).into_response(),
            Ok(answer) => visit.succeed(answer),
            Err(problem) => visit.fail(problem),
        }
    }
    let loaded = match visit.stranger() {
        Some(problem) if !is_post && problem.code == Code::Unauthenticated => Ok(Page::Elsewhere(paths::with_query(
            paths::LOGIN,
            (visit.path() != "/").then_some(("next", visit.url().as_str())),
        ))),
        Some(problem) => Err(problem.clone()),
        None => (route.load)(visit.clone()).await,
    };
    let (page, problem) = match loaded {
        Ok(page) => (page, visit.problem().map(|problem| problem.code)),
        Err(problem) => (crate::pages::failure::page(problem.clone()), Some(problem.code)),
    };
    match page {
        Page::Elsewhere(location) => Redirect::to(&location).into_response(),
        Page::Download(response) => response,
        Page::Leaving(url) => {
            let refresh = [("refresh", format!("0; url={url}"))];
            let link = lazy(|| {
                view! {
                    <h1>"Going on"</h1>
                    <p>
                        <a href=url data-onward>
                            "Open the App"
                        </a>
                    </p>
                }
            });
            (refresh, Html(document::render(panel.assets, visit, "Going on".into(), link, None))).into_response()
        }
        Page::Shown { title, body, dialog } => {
            (status(problem), Html(document::render(panel.assets, visit, title, body, dialog))).into_response()
        }
    }
}

fn status(problem: Option<Code>) -> StatusCode {
    problem.and_then(|code| StatusCode::from_u16(code.status()).ok()).unwrap_or(StatusCode::OK)
}
