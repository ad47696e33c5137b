//! The guard and the mask as pure functions. What reaches an upstream is tested with the server's connectors.
#![cfg(test)]

use beeuni_gateway::{Gateway, Guard, Mask, below};
use std::time::Duration;

#[test]
fn only_public_addresses_pass_by_default() {
    let refused = "0.0.0.0 127.0.0.1 127.255.0.9 10.1.2.3 172.16.0.1 172.31.255.255 192.168.1.1 169.254.7.7 100.64.0.1 \
        198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 fe80::1 fc00::1 fd12::1 ff02::1 ::ffff:127.0.0.1 ::ffff:10.0.0.1 \
        ::10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1:: 2001::1";
    let allowed =
        "9.255.255.255 11.0.0.0 172.15.255.255 172.32.0.0 100.128.0.0 2a00::1 ::ffff:11.0.0.1 64:ff9b::11.0.0.1";
    for (addresses, passes) in [(refused, false), (allowed, true)] {
        for address in addresses.split_whitespace() {
            assert_eq!(Guard::default().allows(address.parse().unwrap()), passes, "{address}");
        }
    }
}

#[test]
fn an_allowed_range_opens_itself_alone() {
    let guard = Guard { allowed_port: None, allowed: vec!["10.1.0.0/16".parse().unwrap()] };
    let verdicts = ["10.1.2.3", "::ffff:10.1.2.3", "10.2.0.1", "127.0.0.1"].map(|ip| guard.allows(ip.parse().unwrap()));
    assert_eq!(verdicts, [true, true, false, false]);
}

#[test]
fn an_address_is_judged_however_a_url_spells_it() {
    let gateway = Gateway::new(Guard::default(), Default::default(), Duration::ZERO);
    for host in ["2130706433", "0x7f.1", "0177.0.0.1", "127.1", "[::ffff:7f00:1]", "user@127.0.0.1"] {
        assert!(gateway.check(&format!("http://{host}/").parse().unwrap()).is_err(), "{host}");
    }
}

#[test]
fn a_call_stays_below_its_url() {
    let base = "https://api.test/v2/".parse().unwrap();
    for path in ["..", "a/../../b", "%2e%2e/b", "%252e%252E/b", "..%2fb", "..%5cb", "..\\b", "..;x/b", ".\t./b", "a%00"]
    {
        assert_eq!(below(&base, path, None), None, "{path}");
    }
    for path in ["", "a/b", "a%2Fb", "a..b/.c", "/other.test/x", "@other.test"] {
        assert_eq!(below(&base, path, Some("q=..")).unwrap().as_str(), format!("https://api.test/v2/{path}?q=.."));
    }
}

fn masked(credential: &str, chunks: &[&str]) -> String {
    let mut mask = Mask::new(credential);
    let mut passed: Vec<u8> = chunks.iter().flat_map(|chunk| mask.pass(&chunk.to_string().into())).collect();
    passed.extend(mask.finish());
    String::from_utf8(passed).unwrap()
}

#[test]
fn every_part_of_a_credential_is_masked_wherever_the_chunks_end() {
    for (credential, echo, expected) in [
        ("Bearer abc123", "Bearer abc123 is wrong, unlike xabc1234", "Bearer ****** is wrong, unlike xabc1234"),
        ("k1", "key=k1", "key=**"),
        ("first-word a-much-longer-word", "a-much-longer-word, first-word.", "******************, **********."),
        ("first-word second-word", "[first-word second-word]", "[**********************]"),
        (
            r#"Token token="abcdefgh", org=acme, pin=4711"#,
            "no token abcdefgh with 4711 for acme",
            "no token ******** with **** for acme",
        ),
        ("Bearer abc123", r"Bearer%20abc123 \nabc123 \u0020abc123", r"Bearer%20****** \n****** \u0020******"),
        ("AbCdEfGh+MnOp0123/x", r"AbCdEfGh%2bMnOp0123/x AbCdEfGh\u002B", r"********%2b********/x ********\u002B"),
        ("id=client&secret=open-sesame", "open-sesame", "***********"),
        ("Token=root@pam!ci=aaaa-bbbb", "aaaa-bbbb", "*********"),
        ("me@mycompany.test:hunter22", "mycompany.test has no hunter22", "mycompany.test has no ********"),
        ("Basic bWVAZXhhbXBsZS5jb206aHVudGVyMg==", "me@example.com sent hunter2", "me@example.com sent *******"),
        ("Basic c2tfbGl2ZV8xMjM0NTo=", "bad key sk_live_12345", "bad key *************"),
        ("ab/cd+ef/gh", r"ab%2Fcd%2Bef%2Fgh ab\/cd+ef\/gh", "***************** *************"),
        ("", "nothing", "nothing"),
    ] {
        for cut in 0..=echo.len() {
            let (first, second) = echo.split_at(cut);
            assert_eq!(masked(credential, &[first, second]), expected, "{credential} at {cut}");
        }
        assert_eq!(masked(credential, &Vec::from_iter(echo.split(""))), expected, "{credential}");
    }
}
