use crate::*;
use api::ListQuery;

#[tokio::test]
async fn pages_of_any_size_come_to_the_whole_list_weightiest_first() {
    let manifest = "agents:
  b: {beeuni_permissions: all, secrets: all, connectors: [x, y, z]}
  a-2: {secrets: [X], beeuni_permissions: [nonsense]}
  a: {secrets: all}";
    let world = World::with(manifest).await;
    world.create("p-2", manifest).await.unwrap();
    let all = async |limit, q: Option<&str>| {
        let mut query = ListQuery { limit: Some(limit), q: q.map(Into::into), cursor: None };
        let mut found = Vec::new();
        loop {
            let page = world.list_findings(&world.owner, &query).await.unwrap();
            found.extend(page.items.into_iter().map(|it| (it.kind as u8, it.project, it.agent, it.message)));
            query.cursor = page.next;
            if query.cursor.is_none() {
                return found;
            }
        }
    };
    let whole = all(100, None).await;
    assert_eq!(whole.len(), 16);
    assert!(whole.is_sorted_by_key(|(kind, project, agent, _)| (kind, project, agent)));
    for limit in 1..=5 {
        assert_eq!(all(limit, None).await, whole);
    }
    assert_eq!(all(1, Some("a-2")).await, Vec::from_iter(whole.into_iter().filter(|found| found.2 == "a-2")));
    let query = ListQuery { cursor: Some("7".into()), ..ListQuery::default() };
    refused(world.list_findings(&world.owner, &query).await, Code::BadInput);
}
