//! Beeuni as an OAuth client. Every request here passes the guard.

use crate::{Error, Gateway, Mask, OWN_REQUEST_TIMEOUT};
use oauth2::basic::{BasicClient, BasicErrorResponse, BasicTokenResponse};
use oauth2::{
    AuthUrl, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointNotSet, EndpointSet, HttpRequest,
    HttpResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, RefreshToken, RequestTokenError, Scope,
    TokenResponse, TokenUrl,
};
use rmcp::transport::auth::{
    AuthorizationManager, OAuthClientConfig, OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRequest,
};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::time::Duration;
use url::Url;

const LARGEST_ANSWER: usize = 1 << 20;

/// Who Beeuni is at a provider.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Client {
    pub token_url: Url,
    pub authorization_url: Option<Url>,
    pub id: String,
    pub scopes: Vec<String>,
    /// For an MCP server, whom its tokens are for.
    pub resource: Option<String>,
    /// What the provider must call itself when it sends a browser back, if it has said that it does.
    pub issuer: Option<String>,
}

pub enum Grant<'a> {
    ClientCredentials,
    Code { code: &'a str, verifier: &'a str, redirect: &'a Url },
    Refresh(&'a str),
}

pub struct Tokens {
    pub access: String,
    pub refresh: Option<String>,
    pub lifetime: Option<Duration>,
}

pub enum Failure {
    /// With the provider's reason.
    Refused(String),
    Unreachable(Error),
}

pub struct Authorization {
    pub url: Url,
    pub state: String,
    pub verifier: String,
}

impl Client {
    /// Where a person consents. `None` for a client that acts for nobody.
    pub fn authorize(&self, redirect: &Url) -> Option<Authorization> {
        let client = self.with_secret("").set_auth_uri(AuthUrl::from_url(self.authorization_url.clone()?));
        let client = client.set_redirect_uri(RedirectUrl::from_url(redirect.clone()));
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let mut request =
            client.authorize_url(CsrfToken::new_random).add_scopes(self.scopes()).set_pkce_challenge(challenge);
        // Without it, OpenID Connect has a provider leave out the refresh token.
        if self.scopes.iter().any(|scope| scope == "offline_access") {
            request = request.add_extra_param("prompt", "consent");
        }
        let (url, state) =
            self.resource.iter().fold(request, |request, uri| request.add_extra_param("resource", uri)).url();
        Some(Authorization { url, state: state.into_secret(), verifier: verifier.into_secret() })
    }

    fn with_secret(
        &self,
        secret: &str,
    ) -> BasicClient<EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointSet> {
        let client =
            BasicClient::new(ClientId::new(self.id.clone())).set_token_uri(TokenUrl::from_url(self.token_url.clone()));
        if secret.is_empty() { client } else { client.set_client_secret(ClientSecret::new(secret.into())) }
    }

    fn scopes(&self) -> impl Iterator<Item = Scope> {
        self.scopes.iter().cloned().map(Scope::new)
    }
}

impl Gateway {
    /// `secret` is empty for a public client.
    pub async fn obtain_tokens(&self, client: &Client, secret: &str, grant: Grant<'_>) -> Result<Tokens, Failure> {
        let provider = client.with_secret(secret);
        macro_rules! send {
            ($request:expr) => {{
                let request =
                    client.resource.iter().fold($request, |request, uri| request.add_extra_param("resource", uri));
                request.request_async(self).await
            }};
        }
        let (answer, sent) = match grant {
            Grant::ClientCredentials => (send!(provider.exchange_client_credentials().add_scopes(client.scopes())), ""),
            Grant::Refresh(token) => {
                let refresh = RefreshToken::new(token.into());
                (send!(provider.exchange_refresh_token(&refresh)), token)
            }
            Grant::Code { code, verifier, redirect } => {
                let request = provider.exchange_code(AuthorizationCode::new(code.into()));
                let request = request.set_pkce_verifier(PkceCodeVerifier::new(verifier.into()));
                (
                    send!(request.set_redirect_uri(std::borrow::Cow::Owned(RedirectUrl::from_url(redirect.clone())))),
                    code,
                )
            }
        };
        tokens_of(answer, |reason| Mask::new(secret).hide(&Mask::new(sent).hide(&reason)))
    }

    /// Finds an MCP server's provider, and registers there. Answers the client and its secret.
    pub async fn register(&self, server: &Url, redirect: &Url) -> Result<(Client, String), Error> {
        let no_provider =
            |_| Error::Failed("it names no OAuth provider that Beeuni can reach. Set up OAuth by hand".into());
        let manager = AuthorizationManager::new_with_oauth_http_client(server.clone(), Arc::new(self.clone())).await;
        let mut manager = manager.map_err(no_provider)?;
        let provider = manager.resolve_metadata().await.map_err(no_provider)?.metadata;
        manager.set_metadata(provider.clone());
        // The library would register a native app, which some providers allow only a loopback redirect.
        let kind = if redirect.scheme() == "https" { "web" } else { "native" };
        let unregistered = OAuthClientConfig::new("", redirect.as_str()).with_application_type(kind);
        manager.configure_client(unregistered).map_err(no_provider)?;
        let scopes = manager.select_initial_scopes(&[]).await;
        let registered = manager
            .register_client("Beeuni", redirect.as_str(), &Vec::from_iter(scopes.iter().map(String::as_str)))
            .await;
        let registered = registered.map_err(|error| {
            let why = String::from_iter(error.to_string().chars().take(300));
            Error::Failed(format!("it names no OAuth provider that lets Beeuni register ({why}). Set up OAuth by hand"))
        })?;
        let address = |given: &str| {
            let url = Url::parse(given).ok().filter(|url| url.scheme() == "https" || url.scheme() == server.scheme());
            let url = url.ok_or_else(|| Error::Failed("its provider has an address that is not https".into()))?;
            self.check(&url).map(|()| url)
        };
        let names_itself =
            provider.additional_fields.get("authorization_response_iss_parameter_supported") == Some(&true.into());
        let client = Client {
            token_url: address(&provider.token_endpoint)?,
            authorization_url: Some(address(&provider.authorization_endpoint)?),
            id: registered.client_id,
            scopes,
            resource: Some(server.to_string()),
            issuer: provider.issuer.filter(|_| names_itself),
        };
        Ok((client, registered.client_secret.unwrap_or_default()))
    }

    async fn exchange(&self, request: HttpRequest) -> Result<HttpResponse, Error> {
        let (head, body) = request.into_parts();
        let url = Url::parse(&head.uri.to_string()).map_err(|error| Error::Failed(error.to_string()))?;
        let exchange = async {
            let mut upstream =
                self.routes.request(head.method, &url).await?.headers(head.headers).body(body).send().await?;
            let mut answer = HttpResponse::default();
            *answer.status_mut() = upstream.status();
            *answer.headers_mut() = upstream.headers().clone();
            while let Some(chunk) = upstream.chunk().await? {
                answer.body_mut().extend_from_slice(&chunk);
                if answer.body().len() > LARGEST_ANSWER {
                    return Err(Error::Failed("it answered with more than 1 MB".into()));
                }
            }
            Ok(answer)
        };
        tokio::time::timeout(OWN_REQUEST_TIMEOUT, exchange).await.map_err(|_| Error::TimedOut)?
    }
}

fn tokens_of(
    answer: Result<BasicTokenResponse, RequestTokenError<Error, BasicErrorResponse>>,
    hide: impl Fn(String) -> String,
) -> Result<Tokens, Failure> {
    match answer {
        Ok(answer) => Ok(Tokens {
            access: answer.access_token().secret().clone(),
            refresh: answer.refresh_token().map(|token| token.secret().clone()),
            lifetime: answer.expires_in(),
        }),
        Err(RequestTokenError::ServerResponse(refusal)) => Err(Failure::Refused(hide(refusal.to_string()))),
        Err(RequestTokenError::Request(error)) => Err(Failure::Unreachable(error)),
        Err(_) => Err(Failure::Unreachable(Error::Failed("its answer is not OAuth's".into()))),
    }
}

impl<'g> oauth2::AsyncHttpClient<'g> for Gateway {
    type Error = Error;
    type Future = futures_util::future::BoxFuture<'g, Result<HttpResponse, Error>>;

    fn call(&'g self, request: HttpRequest) -> Self::Future {
        Box::pin(self.exchange(request))
    }
}

impl OAuthHttpClient for Gateway {
    fn execute(&self, request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async { Ok(self.exchange(request.request).await?) })
    }
}
