//! What to believe of a provider's claims about whoever signed in.

use super::SingleSignOn;
use serde_json::Value;

const GOOGLE: &str = "https://accounts.google.com";
/// Entra's tenant of all personal Microsoft accounts.
const MICROSOFT_CONSUMERS: &str = "9188040d-6c67-4c5b-b112-36a304b66dad";

pub struct Claims {
    pub subject: String,
    /// The ID token's.
    pub token: Value,
    pub userinfo: Userinfo,
}

/// A provider may keep any claim out of the token, and give it at this endpoint alone.
pub enum Userinfo {
    NotAsked,
    Failed,
    Given(Value),
}

/// Whether anybody can get an account at this issuer.
pub fn is_open_to_all(issuer: &str) -> bool {
    issuer == GOOGLE || issuer.contains(MICROSOFT_CONSUMERS)
}

impl Claims {
    fn sources(&self) -> impl Iterator<Item = &Value> {
        let given = if let Userinfo::Given(claims) = &self.userinfo { Some(claims) } else { None };
        std::iter::once(&self.token).chain(given)
    }

    fn get(&self, name: &str) -> Option<&Value> {
        self.sources().map(|source| &source[name]).find(|value| !value.is_null())
    }

    pub fn name(&self) -> Option<&str> {
        self.get("name")?.as_str()
    }

    /// The email that the provider vouches for, or a sentence on why there is none.
    pub fn email(&self, settings: &SingleSignOn) -> Result<&str, String> {
        let is_trusted = settings.trusts_emails
            && !matches!(self.userinfo, Userinfo::Failed)
            && self.sources().all(|source| is_verified(source) != Some(false));
        let mut vouching = self.sources().filter(|source| is_trusted || is_verified(source) == Some(true));
        // Lower-casing makes some other letters plain ones, as it does the Kelvin sign.
        let is_itself =
            |given: &&str| !given.chars().any(|c| !c.is_ascii() && c.to_lowercase().any(|lower| lower.is_ascii()));
        let name = &settings.name;
        match vouching.find_map(|source| source["email"].as_str()).filter(is_itself) {
            Some(email) if settings.issuer == GOOGLE && !self.is_kept_by_google(email) => Err(format!(
                "This is a personal Google account, which doesn't prove that `{}` is still yours. \
                 Use the account that your organization gave you.",
                api::excerpt(email)
            )),
            Some(email) => Ok(email),
            None if self.get("email").is_some() && self.sources().all(|source| is_verified(source).is_none()) => {
                Err(format!(
                    "{name} gave no verified email for you: it sends neither `email_verified` nor `xms_edov`. \
                     Ask whoever runs this Beeuni to see to that."
                ))
            }
            None => Err(format!("{name} gave no verified email for you. Verify it there, and try again.")),
        }
    }

    /// Whether userinfo might give an email, or deny the token's.
    pub fn lacks_verified_email(&self) -> bool {
        !self.token["email"].is_string() || is_verified(&self.token) != Some(true)
    }

    /// Anyone can open a Google account under any address that they could read once.
    fn is_kept_by_google(&self, email: &str) -> bool {
        self.token["hd"].is_string() || email.ends_with("@gmail.com") || email.ends_with("@googlemail.com")
    }

    /// Whether userinfo might give the groups.
    pub fn lacks_groups(&self, claim: &str) -> bool {
        self.get(claim).is_none() && !self.has_groups_elsewhere(claim)
    }

    /// The names of their groups, or why those are unknown. No claim at all means no groups.
    pub fn groups(&self, claim: &str) -> Result<Vec<&str>, &'static str> {
        match (self.get(claim), &self.userinfo) {
            (Some(Value::Array(names)), _) => Ok(names.iter().filter_map(Value::as_str).collect()),
            (Some(one), _) => Ok(one.as_str().into_iter().collect()),
            (None, _) if self.has_groups_elsewhere(claim) => Err("there are too many for the provider's token"),
            (None, Userinfo::Failed) => Err("the provider's userinfo endpoint failed"),
            (None, _) => Ok(Vec::new()),
        }
    }

    /// Past 200 groups, Entra sends a pointer in their place.
    fn has_groups_elsewhere(&self, claim: &str) -> bool {
        self.sources().any(|source| {
            !source["_claim_names"][claim].is_null() || claim == "groups" && is_true(&source["hasgroups"])
        })
    }
}

/// `xms_edov` is Entra's word for it: the owner of the email's domain is verified.
fn is_verified(source: &Value) -> Option<bool> {
    ["email_verified", "xms_edov"].map(|claim| &source[claim]).into_iter().find(|value| !value.is_null()).map(is_true)
}

fn is_true(value: &Value) -> bool {
    *value == true || *value == "true" || *value == "1"
}
