//! The routes of git's smart HTTP.

use super::Walk;
use super::tables::GIT;

/// The first line of each of git's requests, after its length.
fn request(line: &str) -> String {
    format!("{:04x}{line}0000", line.len() + 4)
}

#[tokio::test]
async fn every_route_of_git() {
    for &(kind, route, sent) in GIT {
        let walk = Walk::new(super::Presents::Token).await;
        let (method, path) = route.split_once(' ').unwrap();
        let is_query = sent.starts_with('?');
        let path = walk.fill(path) + if is_query { sent } else { "" };
        let body = if is_query { String::new() } else { request(&walk.fill(sent)) };
        let call = async |who: &_| walk.app.json(who, method, &path, &body).await;
        walk.check(kind, route, |reply| reply.status == 401, call).await;
    }
}
