use crate::Result;
use crate::load::Load;
use reqwest::RequestBuilder;
use std::time::{Duration, Instant};

pub const RUNS: usize = 21;
const LOAD_TIME: Duration = Duration::from_secs(3);

/// The median of `RUNS` runs, one at a time. Each is given its number.
pub async fn median<T>(run: impl AsyncFnMut(usize) -> Result<T>) -> Result<String> {
    median_time(run).await.map(milliseconds)
}

pub async fn median_time<T>(mut run: impl AsyncFnMut(usize) -> Result<T>) -> Result<Duration> {
    let mut times = Vec::new();
    for number in 0..RUNS {
        let start = Instant::now();
        run(number).await?;
        times.push(start.elapsed());
    }
    times.sort();
    Ok(times[RUNS / 2])
}

pub fn milliseconds(time: Duration) -> String {
    format!("{:.1} ms", time.as_secs_f64() * 1e3)
}

/// Answers a second, with `connections` requests always under way.
pub async fn rate(connections: usize, request: impl Fn(usize) -> RequestBuilder) -> Result<String> {
    Ok(format!("{:.0}/s", Load::of((0..1_000).map(request))?.run(connections, LOAD_TIME).await?.rate()))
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

    pub fn row(&mut self, name: &str, figures: impl Into<Vec<String>>) {
        self.0.push((name.into(), figures.into()));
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
