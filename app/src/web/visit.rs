use super::Panel;
use crate::params::Params;
use crate::ui::{CURSOR, SETTLED};
use api::{Code, ListQuery, Problem};
use axum::extract::{ConnectInfo, FromRequestParts, RawPathParams, Request};
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use policy::Permission;
use service::{Browser, Caller, IpNet, Precondition, Service, Viewer};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use tower_cookies::Cookies;
use tower_sessions::Session;

const BACK: &str = "back";
const DIALOG_FIELDS: [&str; 36] = [
    "may_call",
    "may_receive",
    "must_ask",
    "connectors",
    "secrets",
    "ask_first",
    "was_connectors",
    "was_secrets",
    "was_ask_first",
    "app_address",
    "beeuni_address",
    "description",
    "needs",
    "of",
    "dialog",
    "done",
    "commit",
    "who",
    "agent",
    "role",
    "runs",
    "expires_at",
    "find",
    "mode",
    "picked",
    "id",
    "name",
    "slug",
    "url",
    "key",
    "grant",
    "kind",
    "was",
    "was_mode",
    "was_name",
    SETTLED,
];

/// One request to the panel. Components find it in their context.
#[derive(Clone)]
pub struct Visit(Arc<Facts>);

#[derive(Clone)]
pub struct Facts {
    pub service: Service,
    pub caller: Caller,
    pub session: Session,
    pub cookies: Cookies,
    pub from: IpAddr,
    pub is_demo: bool,
    pub query: Params,
    pub posted: Params,
    path: String,
    in_path: Params,
    /// `None` on a public page.
    viewer: Option<Result<Arc<Viewer>, Problem>>,
    problem: Option<Problem>,
    is_problem_shown: Arc<AtomicBool>,
    answer: serde_json::Value,
}

impl Deref for Visit {
    type Target = Facts;

    fn deref(&self) -> &Facts {
        &self.0
    }
}

impl Visit {
    pub(super) async fn begin(panel: &Panel, request: Request) -> Result<(Self, Request), Response> {
        let (mut parts, body) = request.into_parts();
        let session = Session::from_request_parts(&mut parts, &()).await.map_err(IntoResponse::into_response)?;
        let in_path = RawPathParams::from_request_parts(&mut parts, &()).await;
        let in_path = in_path.iter().flatten().map(|(name, value)| (name.to_owned(), value.to_owned()));
        let caller = Caller::with_session(&session);
        let facts = Facts {
            service: panel.service.clone(),
            caller: if parts.method.is_safe() { caller.for_one_page() } else { caller },
            session,
            cookies: parts.extensions.remove().unwrap_or_default(),
            from: visitor_address(&parts, &panel.proxies),
            is_demo: panel.is_demo,
            query: Params::parse(parts.uri.query().unwrap_or_default().as_bytes()),
            posted: Params::default(),
            path: parts.uri.path().into(),
            in_path: Params(in_path.collect()),
            viewer: None,
            problem: None,
            is_problem_shown: Arc::default(),
            answer: serde_json::Value::Null,
        };
        Ok((Self(Arc::new(facts)), Request::from_parts(parts, body)))
    }

    pub fn browser(&self) -> Browser<'_> {
        Browser { session: &self.session, address: self.from }
    }

    pub(super) async fn identify(&mut self) {
        // Coming to a page before signing in is no refusal, so it leaves no event.
        let viewer = match self.session.id() {
            Some(_) => self.service.viewer(&self.caller, self.in_path.get("project")).await.map(Arc::new),
            None => Err(Code::Unauthenticated.because("You are not signed in.")),
        };
        Arc::make_mut(&mut self.0).viewer = Some(viewer);
    }

    pub(super) fn receive(&mut self, posted: Params) {
        Arc::make_mut(&mut self.0).posted = posted;
    }

    /// For the server function that a form calls.
    pub(super) fn provided(&self, precondition: Precondition) -> Self {
        Self(Arc::new(Facts { caller: self.caller.provided(precondition), ..Facts::clone(self) }))
    }

    pub(super) fn fail(&mut self, problem: Problem) {
        Arc::make_mut(&mut self.0).problem = Some(problem);
    }

    pub(super) fn succeed(&mut self, answer: serde_json::Value) {
        Arc::make_mut(&mut self.0).answer = answer;
    }

    /// What the form that was just sent answered.
    pub fn answer<T: serde::de::DeserializeOwned>(&self) -> Option<T> {
        T::deserialize(&self.answer).ok()
    }

    /// Why a page that needs a sign-in has no viewer.
    pub(super) fn stranger(&self) -> Option<&Problem> {
        self.viewer.as_ref()?.as_ref().err()
    }

    pub fn viewer(&self) -> Option<&Viewer> {
        self.viewer.as_ref()?.as_deref().ok()
    }

    pub fn is_admin(&self) -> bool {
        self.viewer().is_some_and(|viewer| viewer.person.is_admin())
    }

    /// The project in the address. Asking the service again gives the refusal, and records it.
    pub async fn project(&self) -> Result<api::Project, Problem> {
        match self.viewer().and_then(|viewer| viewer.project.clone()) {
            Some(project) => Ok(project),
            None => self.service.get_project(&self.caller, self.in_path("project")).await,
        }
    }

    pub fn holds(&self, permission: Permission) -> bool {
        self.viewer()
            .and_then(|viewer| viewer.project.as_ref())
            .is_some_and(|project| project.permissions.contains(permission))
    }

    /// Why a control that needs `permission` is disabled, and who can help.
    pub fn lacks(&self, permission: Permission) -> Option<String> {
        (!self.holds(permission))
            .then(|| format!("Your role doesn't include {permission}. Ask a manager of this project."))
    }

    pub fn lacks_admin(&self, doing: &str) -> Option<String> {
        (!self.is_admin()).then(|| format!("Only an admin can {doing}. Ask one."))
    }

    /// Whether their edit of an agent becomes a change request.
    pub fn proposes(&self) -> bool {
        !self.holds(Permission::AgentWrite) && self.holds(Permission::ReviewSubmit)
    }

    /// Why they can neither commit nor propose an edit of an agent.
    pub fn cannot_edit_agents(&self) -> Option<String> {
        self.lacks(Permission::AgentWrite).filter(|_| !self.proposes())
    }

    /// Why the form that was just sent failed.
    pub fn problem(&self) -> Option<&Problem> {
        self.problem.as_ref()
    }

    /// Answers whether this is why the form that was just sent failed.
    pub fn note_shown(&self, problem: &Problem) -> bool {
        let is_of_the_form = self.problem() == Some(problem);
        self.is_problem_shown.fetch_or(is_of_the_form, Relaxed);
        is_of_the_form
    }

    pub fn unshown_problem(&self) -> Option<&Problem> {
        self.problem().filter(|_| !self.is_problem_shown.load(Relaxed))
    }

    pub fn in_path(&self, name: &str) -> &str {
        self.in_path.get(name).unwrap_or_default()
    }

    /// What was just sent in a form, else what the address has.
    pub fn param(&self, name: &str) -> Option<&str> {
        self.posted.get(name).or(self.query.get(name))
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    pub fn url(&self) -> String {
        self.query.url(&self.path)
    }

    /// The page's own state: its query without any dialog, and without the word of a past change.
    pub fn page_state(&self) -> Params {
        let mut state = self.query.clone();
        state.0.retain(|(name, _)| !DIALOG_FIELDS.contains(&name.as_str()));
        state
    }

    /// This page without any dialog, and with some fields replaced. An empty value drops its field.
    pub fn url_with(&self, changes: &[(&str, &str)]) -> String {
        let mut query = self.page_state();
        query.0.retain(|(name, _)| changes.iter().all(|(changed, _)| changed != name));
        changes.iter().filter(|(_, value)| !value.is_empty()).for_each(|(name, value)| query.push(name, value));
        query.url(&self.path)
    }

    /// An App's dialogs close into its Access dialog.
    pub fn without_dialog(&self) -> String {
        self.back().filter(|_| self.query.get("app").is_none()).unwrap_or_else(|| self.url_with(&[]))
    }

    /// The list on another page from which this one's dialog was opened.
    pub fn back(&self) -> Option<String> {
        self.query.get(BACK).map(|back| crate::ui::own_page(Some(back.into())))
    }

    /// Makes a link to another page's dialog come back here.
    pub fn and_back(&self, link: &str) -> String {
        let back = api::paths::with_query("", [(BACK, self.url_with(&[]).as_str())]);
        if link.contains('?') { format!("{link}&{}", &back[1..]) } else { link.into() }
    }

    /// The search in `q`, at the page that the address gives for the list of this name.
    pub fn list_query(&self, list: &str) -> ListQuery {
        self.search("q", list, 50)
    }

    pub fn search(&self, field: &str, list: &str, rows: usize) -> ListQuery {
        ListQuery {
            q: self.query.get(field).map(Into::into),
            cursor: self.query.get(&format!("{CURSOR}{list}")).map(Into::into),
            limit: Some(rows),
        }
    }

    /// What a dialog's list of choices shows.
    pub fn choices_query(&self) -> ListQuery {
        self.search("find", "", 20)
    }

    /// A `fix_url` as a link within the panel.
    pub fn local(&self, url: &str) -> Option<String> {
        url.strip_prefix(self.service.public_url()).map(Into::into)
    }
}

fn visitor_address(parts: &Parts, proxies: &[IpNet]) -> IpAddr {
    let peer = parts
        .extensions
        .get::<ConnectInfo<SocketAddr>>()
        .map_or(Ipv4Addr::LOCALHOST.into(), |peer| peer.ip().to_canonical());
    // Only the last entry is the proxy's own word. The others are whatever the visitor sent.
    let forwarded = || {
        parts
            .headers
            .get_all("x-forwarded-for")
            .iter()
            .next_back()?
            .to_str()
            .ok()?
            .rsplit(',')
            .next()?
            .trim()
            .parse()
            .ok()
    };
    proxies.iter().any(|range| range.contains(&peer)).then(forwarded).flatten().unwrap_or(peer)
}
