//! When a trigger runs.

use croner::parser::{CronParser, Seconds, Year};
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

#[derive(Clone, Debug, PartialEq)]
pub enum Schedule {
    Cron { expression: String, timezone: String },
    Webhook { secret_env: String },
}

const SECOND: SignedDuration = SignedDuration::from_secs(1);

impl Schedule {
    /// The first run after `after`. `None` for a webhook, or a date that never comes.
    ///
    /// A schedule for every hour goes by the time that passes. Any other runs once at a time of day that comes twice,
    /// and for one that is skipped as soon as the clock has jumped. croner is only asked between two changes of the
    /// clock, since it gets those wrong for a list of hours.
    pub fn next_after(&self, after: Timestamp) -> Option<Timestamp> {
        let Self::Cron { expression, timezone } = self else { return None };
        let cron = parse_cron(expression).ok().filter(has_any_day)?;
        let names_hours = !(0..24).all(|hour| cron.pattern.hour_match(hour).unwrap_or(false));
        let zone = TimeZone::get(timezone).ok()?;
        let after = Timestamp::from_second(after.as_second()).ok()?;
        let mut changes = zone.following(after).peekable();
        let mut offset = zone.to_offset(after);
        let mut from = after.checked_add(SECOND).ok()?;
        loop {
            let found = cron.find_next_occurrence(&from.to_zoned_datetime(TimeZone::fixed(offset)), true).ok()?;
            if let Some(change) = changes.next_if(|change| change.timestamp() <= found.timestamp()) {
                (from, offset) = (change.timestamp(), change.offset());
                if names_hours && found.datetime() < offset.to_datetime(from) {
                    return Some(from);
                }
            } else if names_hours && zone.to_ambiguous_timestamp(found.datetime()).earlier().ok()? < found.timestamp() {
                from = found.timestamp().checked_add(SECOND).ok()?;
            } else {
                return Some(found.timestamp());
            }
        }
    }
}

/// Asked for February 30, croner would search the next 3,000 years. These 28 have every kind of year.
pub(crate) fn has_any_day(cron: &croner::Cron) -> bool {
    let months = (1..=12).filter(|month| cron.pattern.month_match(*month as u32).unwrap_or(false));
    let mut days = (2000..2028)
        .flat_map(|year| months.clone().map(move |month| (year, month)))
        .flat_map(|(year, month)| (1..=31).filter_map(move |day| Date::new(year, month, day).ok()));
    days.any(|date| {
        let weekday = croner::Weekday::from_days_from_sunday(date.weekday().to_sunday_zero_offset() as u32);
        cron.pattern.day_match(date.year().into(), date.month() as u32, date.day() as u32, weekday).unwrap_or(false)
    })
}

pub(crate) fn parse_cron(expression: &str) -> Result<croner::Cron, croner::errors::CronError> {
    CronParser::builder()
        .seconds(Seconds::Optional)
        .year(Year::Disallowed)
        .sloppy_ranges(true)
        .build()
        .parse(expression)
}
