//! OpenID Connect's code flow, with PKCE, state and nonce. The browser keeps a flow under way, sealed,
//! so that any replica can finish it.

use super::claims::{Claims, Userinfo};
use crate::kernel::snapshot::now;
use crate::kernel::store::OpenError;
use api::{Code, Problem, excerpt};
use oauth2_reqwest::ReqwestClient;
use openidconnect::core::{
    CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreGenderClaim, CoreJweContentEncryptionAlgorithm,
    CoreJwsSigningAlgorithm, CoreProviderMetadata,
};
use openidconnect::{
    AccessToken, AuthType, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet, EndpointNotSet,
    EndpointSet, IssuerUrl, Nonce, OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, Scope,
    SubjectIdentifier, TokenResponse,
};
use policy::Time;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use std::error::Error;
use std::time::Duration;

pub const FLOW_LIFETIME: Duration = Duration::from_secs(600);
const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, Default)]
pub struct SingleSignOn {
    /// Exactly as the provider's tokens spell it.
    pub issuer: String,
    pub client_id: String,
    pub client_secret: Option<SecretString>,
    /// What the sign-in button calls the provider.
    pub name: String,
    pub groups_claim: Option<String>,
    /// If there are any, only an email at one of these makes a new account.
    pub domains: Vec<String>,
    /// Whether an email counts as verified unless the provider says that it isn't.
    pub trusts_emails: bool,
}

pub struct Provider {
    pub settings: SingleSignOn,
    http: ReqwestClient,
    callback: String,
}

#[derive(Serialize, Deserialize)]
pub struct Flow {
    pub state: String,
    nonce: String,
    verifier: String,
    pub next: String,
    expires_at: Time,
}

/// A sign-in that the provider has confirmed.
pub struct Confirmed {
    pub claims: Claims,
    client: Client,
    access_token: AccessToken,
}

#[derive(Debug, Serialize, Deserialize)]
struct OtherClaims(Map<String, Value>);

impl openidconnect::AdditionalClaims for OtherClaims {}

type IdToken =
    openidconnect::IdToken<OtherClaims, CoreGenderClaim, CoreJweContentEncryptionAlgorithm, CoreJwsSigningAlgorithm>;
type Client =
    CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointMaybeSet, EndpointMaybeSet>;
type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

impl Flow {
    pub fn is_answered_by(&self, state: &str) -> bool {
        self.state == state && now() < self.expires_at
    }
}

impl Provider {
    pub fn new(settings: SingleSignOn, public_url: &str) -> std::result::Result<Self, OpenError> {
        let http = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).timeout(TIMEOUT).build();
        let callback = format!("{public_url}{}", api::paths::SINGLE_SIGN_ON_CALLBACK);
        Ok(Self { settings, http: http.map_err(OpenError::Provider)?.into(), callback })
    }

    /// Where to send the browser.
    pub async fn begin(&self, next: String) -> Result<(String, Flow)> {
        let (client, scopes) = self.discover().await?;
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let (url, state, nonce) = client
            .authorize_url(CoreAuthenticationFlow::AuthorizationCode, CsrfToken::new_random, Nonce::new_random)
            .add_scopes(scopes)
            .set_pkce_challenge(challenge)
            .url();
        let flow = Flow {
            state: state.into_secret(),
            nonce: nonce.secret().clone(),
            verifier: verifier.into_secret(),
            next,
            expires_at: now() + FLOW_LIFETIME.as_micros() as Time,
        };
        Ok((url.into(), flow))
    }

    pub async fn finish(&self, flow: &Flow, code: &str) -> Result<Confirmed> {
        let (client, _) = self.discover().await?;
        let exchange = client.exchange_code(AuthorizationCode::new(code.into()))?;
        let exchange = exchange.set_pkce_verifier(PkceCodeVerifier::new(flow.verifier.clone()));
        let tokens = exchange.request_async(&self.http).await?;
        let token: IdToken = tokens.id_token().ok_or("it sent no ID token")?.to_string().parse()?;
        let verifier = client.id_token_verifier().set_other_audience_verifier_fn(|_| true);
        let verified = token.into_claims(&verifier, &Nonce::new(flow.nonce.clone()))?;
        drop(verifier);
        if verified.audiences().len() > 1 && verified.authorized_party() != Some(client.client_id()) {
            return Err("its ID token has a second audience, and no `azp` that names Beeuni's client".into());
        }
        let claims =
            Claims { subject: verified.subject().to_string(), token: json!(verified), userinfo: Userinfo::NotAsked };
        Ok(Confirmed { claims, client, access_token: tokens.access_token().clone() })
    }

    /// Adds what the userinfo endpoint says, if there is one. Whether its failure matters is for the caller to say.
    pub async fn ask_for_more(&self, confirmed: &mut Confirmed) {
        let subject = SubjectIdentifier::new(confirmed.claims.subject.clone());
        let Ok(request) = confirmed.client.user_info(confirmed.access_token.clone(), Some(subject)) else { return };
        confirmed.claims.userinfo = match request.request_async::<OtherClaims, _, CoreGenderClaim>(&self.http).await {
            Ok(given) => Userinfo::Given(json!(given)),
            Err(error) => {
                tracing::warn!("The provider's userinfo endpoint failed: {}", with_causes(&error));
                Userinfo::Failed
            }
        };
    }

    /// Asked anew each time, so that a rotated key is never stale.
    async fn discover(&self) -> Result<(Client, Vec<Scope>)> {
        let settings = &self.settings;
        let offered =
            CoreProviderMetadata::discover_async(IssuerUrl::new(settings.issuer.clone())?, &self.http).await?;
        let for_groups = offered
            .scopes_supported()
            .into_iter()
            .flatten()
            .find(|scope| settings.groups_claim.as_ref() == Some(scope));
        let scopes = ["email", "profile"].map(|scope| Scope::new(scope.into())).into_iter().chain(for_groups.cloned());
        let scopes = scopes.collect();
        let takes_basic = offered
            .token_endpoint_auth_methods_supported()
            .is_none_or(|methods| methods.contains(&CoreClientAuthMethod::ClientSecretBasic));
        let secret = settings.client_secret.as_ref().map(|secret| ClientSecret::new(secret.expose_secret().into()));
        let client = CoreClient::from_provider_metadata(offered, ClientId::new(settings.client_id.clone()), secret)
            .set_auth_type(if takes_basic { AuthType::BasicAuth } else { AuthType::RequestBody })
            .set_redirect_uri(RedirectUrl::new(self.callback.clone())?);
        Ok((client, scopes))
    }

    /// The cause may name the provider's inner workings, so only the log gets it.
    pub fn failed(&self, error: &(dyn Error + 'static)) -> Problem {
        tracing::warn!("Single sign-on failed: {}", with_causes(error));
        self.unconfirmed()
    }

    pub fn unconfirmed(&self) -> Problem {
        Code::UpstreamFailed.because(format!(
            "{} didn't confirm the sign-in. Try again; the server's log has the cause.",
            excerpt(&self.settings.name)
        ))
    }
}

fn with_causes(error: &(dyn Error + 'static)) -> String {
    itertools::join(std::iter::successors(Some(error), |error| (*error).source()), ": ")
}
