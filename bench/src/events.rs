//! Fills the log through SQLite itself, since no route can backdate an event.

use crate::Result;
use crate::server::Server;
use sqlx::{Connection, SqliteConnection};
use std::time::{Duration, SystemTime};

/// Each event is one of six kinds, by a random agent of a random project, and they span 40 days.
const ADD: &str = "
WITH RECURSIVE numbers (n, r) AS (SELECT $1, abs(random()) UNION ALL SELECT n + 1, abs(random()) FROM numbers
    WHERE n + 1 < $2),
    numbered AS MATERIALIZED (SELECT id, slug, row_number() OVER () - 1 AS place, count(*) OVER () AS total
        FROM projects)
INSERT INTO events (time, project_id, project, actor, agent, initiator, action, resource, code)
SELECT $4 - ($3 - n) * (40 * 86400000000 / $3), id, slug, 'agent:agent-' || (r % $5), 'agent-' || (r % $5),
    'trigger',
    CASE r / 1000003 % 6 WHEN 0 THEN 'app.open' WHEN 1 THEN 'secret.use' WHEN 2 THEN 'project.delete'
        WHEN 3 THEN 'project.read' ELSE 'project.file.write' END,
    CASE r / 1000003 % 6 WHEN 0 THEN 'app:app-' || (r % 500) WHEN 1 THEN 'secret:KEY_' || (r % $5)
        WHEN 4 THEN 'file:notes/' || (r % 9973) ELSE 'project:' || slug END,
    CASE r / 1000003 % 6 WHEN 2 THEN 'agent_scope_insufficient' END
FROM numbers CROSS JOIN numbered WHERE place = r / 7919 % (SELECT max(total) FROM numbered)";

impl Server {
    /// Returns once the server has summarized them. The agents are `agent-0` and so on.
    pub async fn add_events(&self, count: i64, agents: i64) -> Result {
        const AT_ONCE: i64 = 100_000;
        let options = sqlx::sqlite::SqliteConnectOptions::new().filename(self.folder.path().join("beeuni.db"));
        let mut database = SqliteConnection::connect_with(&options.busy_timeout(Duration::from_secs(600))).await?;
        let now = SystemTime::UNIX_EPOCH.elapsed()?.as_micros() as i64;
        for first in (0..count).step_by(AT_ONCE as usize) {
            sqlx::query(ADD)
                .bind(first)
                .bind(count.min(first + AT_ONCE))
                .bind(count)
                .bind(now)
                .bind(agents)
                .execute(&mut database)
                .await?;
        }
        let backlog = "SELECT (SELECT max(id) FROM events) - id FROM uses_end";
        while sqlx::query_scalar::<_, i64>(backlog).fetch_one(&mut database).await? > 1 {
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        Ok(())
    }
}
