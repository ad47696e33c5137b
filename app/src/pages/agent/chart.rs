//! An agent's allowed and refused actions, a bar a day.

use api::{Day, PERIOD_DAYS, Usage};
use leptos::prelude::*;

const HEIGHT: f64 = 100.0;
const STEP: usize = 10;

pub fn chart(usage: &Usage) -> AnyView {
    let (allowed, refused) = usage.totals();
    let busiest = usage.days.iter().map(|day| day.allowed + day.refused).max().unwrap_or_default();
    // One refusal among thousands of actions must still show.
    let height = |count: u64| if count == 0 { 0.0 } else { (count as f64 / busiest as f64 * (HEIGHT - 4.0)).max(2.0) };
    let label = |day: &Day| day.date.strftime("%b %-d").to_string();
    let bar = |(index, day): (usize, &Day)| {
        let x = index * STEP + 1;
        let below = height(day.allowed);
        let above = height(day.refused);
        view! {
            <g>
                <title>{format!("{}: {} allowed, {} refused", label(day), day.allowed, day.refused)}</title>
                <rect
                    class="allowed"
                    x=x
                    width=STEP - 2
                    y=format!("{:.1}", HEIGHT - below)
                    height=format!("{below:.1}")
                />
                <rect
                    class="refused"
                    x=x
                    width=STEP - 2
                    y=format!("{:.1}", HEIGHT - below - above)
                    height=format!("{above:.1}")
                />
            </g>
        }
    };
    let summary = format!("{allowed} allowed and {refused} refused actions, at most {busiest} in a day");
    let unused = usage.grants.iter().filter(|grant| grant.unused).count();
    let verdict =
        usage.why_untrimmed().unwrap_or(format!("Unused in that time: {unused} of its {} grants.", usage.grants.len()));
    view! {
        <figure class="card padded chart">
            <figcaption>
                <h2>{format!("The last {PERIOD_DAYS} days")}</h2>
                <span class="key allowed">{format!("{allowed} allowed")}</span>
                <span class="key refused">{format!("{refused} refused")}</span>
            </figcaption>
            <svg
                role="img"
                aria-label=summary
                viewBox=format!("0 0 {} {HEIGHT}", usage.days.len() * STEP)
                preserveAspectRatio="none"
            >
                {usage.days.iter().enumerate().map(bar).collect_view()}
            </svg>
            <p class="axis">
                <span>{usage.days.first().map(label)}</span>
                <span>"Today"</span>
            </p>
            <p class="muted">{verdict}</p>
        </figure>
    }
    .into_any()
}
