use crate::Result;
use crate::server::send;
use reqwest::RequestBuilder;
use std::time::{Duration, Instant};

const RUNS: usize = 21;
const LOAD_TIME: Duration = Duration::from_secs(3);

/// The median of `RUNS` runs, one at a time. Each is given its number.
pub async fn median<T>(mut run: impl AsyncFnMut(usize) -> Result<T>) -> Result<String> {
    let mut times = Vec::new();
    for number in 0..RUNS {
        let start = Instant::now();
        run(number).await?;
        times.push(start.elapsed());
    }
    times.sort();
    Ok(milliseconds(times[RUNS / 2]))
}

pub fn milliseconds(time: Duration) -> String {
    format!("{:.1} ms", time.as_secs_f64() * 1e3)
}

/// Answers a second, with `connections` requests always under way.
pub async fn rate(connections: usize, request: impl Fn(usize) -> RequestBuilder) -> Result<String> {
    let (start, mut under_way) = (Instant::now(), tokio::task::JoinSet::new());
    let mut sent = 0;
    loop {
        while under_way.len() < connections && start.elapsed() < LOAD_TIME {
            let request = request(sent);
            under_way.spawn(async { send(request).await.map(drop).map_err(|error| error.to_string()) });
            sent += 1;
        }
        match under_way.join_next().await {
            Some(answer) => answer??,
            None => return Ok(format!("{:.0}/s", sent as f64 / start.elapsed().as_secs_f64())),
        }
    }
}

/// Collects figures a column at a time, and prints them a row at a time.
#[derive(Default)]
pub struct Table(Vec<(String, Vec<String>)>);

impl Table {
    pub fn add(&mut self, row: &str, figure: String) {
        match self.0.iter_mut().find(|(name, _)| name == row) {
            Some((_, figures)) => figures.push(figure),
            None => self.0.push((row.into(), vec![figure])),
        }
    }

    /// Its first row is the heading.
    pub fn print(&self) {
        for (index, (name, figures)) in self.0.iter().enumerate() {
            println!("| {name} | {} |", figures.join(" | "));
            if index == 0 {
                println!("| --- |{}", " ---: |".repeat(figures.len()));
            }
        }
        println!();
    }
}
