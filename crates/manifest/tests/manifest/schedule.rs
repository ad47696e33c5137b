use beeuni_manifest::Schedule;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use std::collections::BTreeSet;

fn runs(expression: &str, timezone: &str, after: Timestamp) -> impl Iterator<Item = Timestamp> + use<> {
    let schedule = Schedule::Cron { expression: expression.into(), timezone: timezone.into() };
    std::iter::successors(Some(after), move |last| schedule.next_after(*last)).skip(1)
}

#[test]
fn a_cron_that_never_fires_has_no_next_time_and_a_rare_one_does() {
    let next = |expression: &str| {
        let schedule = beeuni_manifest::Schedule::Cron { expression: expression.into(), timezone: "UTC".into() };
        schedule.next_after("2025-03-01T00:00:00Z".parse().unwrap()).map(|time| time.to_string())
    };
    assert_eq!([next("0 0 30 2 *"), next("0 0 31 4,6 *")], [None, None]);
    assert_eq!(next("0 0 29 2 *").unwrap(), "2028-02-29T00:00:00Z");
    assert_eq!(next("0 0 * 2 1#5").unwrap(), "2044-02-29T00:00:00Z");
}

#[test]
fn a_time_that_comes_twice_runs_once_and_one_that_is_skipped_runs_after_the_jump() {
    let three = |expression, after: &str| {
        let runs = runs(expression, "America/New_York", after.parse().unwrap()).take(3);
        Vec::from_iter(runs.map(|run| run.strftime("%d %R").to_string()))
    };
    assert_eq!(three("30 1,13 * * *", "2027-11-07T00:00:00Z"), ["07 05:30", "07 18:30", "08 06:30"]);
    assert_eq!(three("30 2,14 * * *", "2027-03-14T00:00:00Z"), ["14 07:00", "14 18:30", "15 06:30"]);
    assert_eq!(three("30 * * * *", "2027-11-07T05:00:00Z"), ["07 05:30", "07 06:30", "07 07:30"]);
    assert_eq!(three("30 * * * *", "2027-03-14T06:00:00Z"), ["14 06:30", "14 07:30", "14 08:30"]);
}

/// Lord Howe changes by half an hour, Santiago at midnight, and Samoa once skipped a day.
#[test]
fn around_each_change_of_the_clock_the_runs_are_those_of_the_calendar() {
    const DAY: SignedDuration = SignedDuration::from_hours(24);
    for name in ["America/New_York", "Europe/Dublin", "Australia/Lord_Howe", "America/Santiago", "Pacific/Apia"] {
        let zone = TimeZone::get(name).unwrap();
        for change in zone.following("2011-06-01T00:00:00Z".parse().unwrap()).take(3).map(|change| change.timestamp()) {
            for hours in [&[0][..], &[1, 13], &[2, 14], &[1, 2, 3], &[0, 23], &[2]] {
                let days = zone.to_datetime(change - DAY * 3).date().series(jiff::Span::new().days(1)).take(8);
                let times =
                    days.flat_map(|day| hours.iter().flat_map(move |hour| [0, 45].map(|at| day.at(*hour, at, 0, 0))));
                let instant = |time| {
                    let first = zone.to_ambiguous_timestamp(time).earlier().unwrap();
                    if zone.to_datetime(first) == time { first } else { change }
                };
                let expected = BTreeSet::from_iter(times.map(instant));
                let expression = format!("0,45 {} * * *", Vec::from_iter(hours.iter().map(i8::to_string)).join(","));
                for after in [change - DAY, change - SignedDuration::from_secs(1), change, change + DAY / 100] {
                    let end = change + DAY * 2;
                    let found = Vec::from_iter(runs(&expression, name, after).take_while(|run| *run < end));
                    let wanted = Vec::from_iter(expected.iter().copied().filter(|run| after < *run && *run < end));
                    assert_eq!(found, wanted, "{expression} in {name} after {after}");
                }
            }
        }
    }
}
