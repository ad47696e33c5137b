use tower_cookies::cookie::{Cookie, SameSite, time};

/// For the whole host, and out of the reach of scripts and of other sites' forms.
pub fn cookie(name: &str, value: &str, seconds: i64, is_https: bool) -> Cookie<'static> {
    Cookie::build((name.to_owned(), value.to_owned()))
        .path("/")
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(is_https)
        .max_age(time::Duration::seconds(seconds))
        .build()
}
