use beeuni_service::testing::SteadyClock;
use policy::Time;
use std::time::{Duration, Instant};

#[test]
fn a_jump_counts_only_once_it_has_lasted() {
    const MONTH: u64 = 30 * 24 * 3_600;
    let clock = SteadyClock::default();
    let start = Instant::now();
    let tells = |(passed, ahead): (u64, u64)| {
        clock.judge((passed + ahead) as Time * 1_000_000, start + Duration::from_secs(passed)).is_some()
    };
    let readings = [(0, 0), (1, MONTH), (2, MONTH), (3, 0), (700, 0), (701, MONTH), (1_400, MONTH)];
    assert_eq!(readings.map(tells), [true, false, false, false, true, false, true]);
}
