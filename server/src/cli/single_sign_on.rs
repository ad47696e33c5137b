use service::SingleSignOn;
use url::Url;

#[derive(clap::Args)]
#[command(next_help_heading = "Single sign-on (the client's secret comes from BEEUNI_OIDC_CLIENT_SECRET)")]
pub struct Flags {
    /// The OpenID Connect provider, exactly as its tokens name it
    #[arg(
        long,
        env = "BEEUNI_OIDC_ISSUER",
        value_name = "URL",
        value_parser = issuer,
        requires = "oidc_client_id",
        conflicts_with = "demo"
    )]
    oidc_issuer: Option<String>,
    /// Beeuni's client id there. Its redirect URI is PUBLIC_URL/login/sso/callback
    #[arg(long, env = "BEEUNI_OIDC_CLIENT_ID", value_name = "ID", requires = "oidc_issuer")]
    oidc_client_id: Option<String>,
    /// What the sign-in button calls the provider [default: its host]
    #[arg(long, env = "BEEUNI_OIDC_NAME", value_name = "NAME", requires = "oidc_issuer")]
    oidc_name: Option<String>,
    /// The claim that names a person's groups. Without it, groups are left alone
    #[arg(long, env = "BEEUNI_OIDC_GROUPS_CLAIM", value_name = "CLAIM", requires = "oidc_issuer")]
    oidc_groups_claim: Option<String>,
    /// Make new accounts only for emails at this domain. Others need an invitation
    #[arg(long, env = "BEEUNI_OIDC_DOMAIN", value_name = "DOMAIN", value_delimiter = ',', requires = "oidc_issuer")]
    oidc_domain: Vec<String>,
    /// Count an email as verified unless the provider says that it isn't. Only where nobody can choose their own
    #[arg(long, env = "BEEUNI_OIDC_TRUST_EMAILS", value_parser = clap::builder::FalseyValueParser::new())]
    oidc_trust_emails: bool,
    /// Switch password sign-in off. `beeuni admin sign-in-link` is the way back in
    #[arg(long, env = "BEEUNI_NO_PASSWORDS", value_parser = clap::builder::FalseyValueParser::new())]
    no_passwords: bool,
}

impl Flags {
    pub fn takes_passwords(&self) -> Result<bool, &'static str> {
        match (self.no_passwords, &self.oidc_issuer) {
            (true, None) => Err("with --no-passwords nobody could sign in. Give --oidc-issuer too"),
            (is_off, _) => Ok(!is_off),
        }
    }

    pub fn settings(&self) -> Result<Option<SingleSignOn>, &'static str> {
        let (Some(issuer), Some(client_id)) = (self.oidc_issuer.clone(), self.oidc_client_id.clone()) else {
            return Ok(None);
        };
        if self.oidc_trust_emails && service::is_open_to_all(&issuer) {
            return Err("--oidc-trust-emails is for a company's own issuer, and anybody can sign up at this one");
        }
        let host = Url::parse(&issuer).ok().and_then(|url| url.host_str().map(String::from));
        Ok(Some(SingleSignOn {
            name: self.oidc_name.clone().or(host).unwrap_or_default(),
            issuer,
            client_id,
            client_secret: super::store::secret("BEEUNI_OIDC_CLIENT_SECRET"),
            groups_claim: self.oidc_groups_claim.clone(),
            domains: self.oidc_domain.iter().map(|domain| domain.trim().trim_start_matches('@').into()).collect(),
            trusts_emails: self.oidc_trust_emails,
        }))
    }
}

/// As typed, since a slash at the end makes another issuer.
fn issuer(typed: &str) -> Result<String, &'static str> {
    match Url::parse(typed) {
        Ok(url) if url.scheme() == "https" || url.scheme() == "http" && super::serve::is_local(&url) => {
            Ok(typed.trim().into())
        }
        _ => Err("it must begin with https://, unless it is on loopback"),
    }
}
