use beeuni_service::SingleSignOn;
use beeuni_service::testing::{Claims, Userinfo};
use serde_json::{Value, json};

const GOOGLE: &str = "https://accounts.google.com";

fn is_believed(issuer: &str, trusts_emails: bool, token: Value) -> bool {
    let settings = SingleSignOn { issuer: issuer.into(), trusts_emails, ..SingleSignOn::default() };
    Claims { subject: "one".into(), token, userinfo: Userinfo::NotAsked }.email(&settings).is_ok()
}

#[test]
fn google_vouches_only_for_the_mailboxes_that_it_keeps() {
    let verified = |email: &str, hd: Option<&str>| json!({ "email": email, "email_verified": true, "hd": hd });
    assert!(!is_believed(GOOGLE, false, verified("admin@example.com", None)));
    assert!(!is_believed(GOOGLE, false, verified("admin@notgmail.com", None)));
    assert!(is_believed(GOOGLE, false, verified("admin@example.com", Some("example.com"))));
    assert!(is_believed(GOOGLE, false, verified("demo@gmail.com", None)));
    assert!(is_believed("https://id.example.com", false, verified("admin@example.com", None)));
}

#[test]
fn trust_covers_silence_and_never_a_no() {
    for (claim, value, untrusted, trusted) in [
        ("other", json!(true), false, true),
        ("xms_edov", json!(true), true, true),
        ("xms_edov", json!("1"), true, true),
        ("xms_edov", json!("0"), false, false),
        ("xms_edov", json!(false), false, false),
        ("email_verified", json!(false), false, false),
    ] {
        let token = json!({ "email": "one@example.com", claim: value });
        let believed = [false, true].map(|trusts| is_believed("https://id.example.com", trusts, token.clone()));
        assert_eq!(believed, [untrusted, trusted], "{token}");
    }
}
