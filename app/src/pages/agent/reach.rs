//! The Apps, connectors and secrets that a draft of an agent gets, and those that it lists in vain.

use super::draft::EditorContext;
use crate::ui::Mark;
use policy::Declared;

#[derive(Clone, Default, PartialEq)]
pub struct Reach {
    pub reached: Vec<(Mark, String)>,
    /// Each with the reason.
    pub unreached: Vec<(String, &'static str)>,
    /// What the manifest or the ceiling asks before.
    pub asking: Vec<String>,
}

impl Reach {
    pub fn of(context: &EditorContext, declared: &Declared) -> Self {
        let around = &context.surroundings;
        let saved = context.access(&context.agent.declared);
        let drafted = context.access(declared);
        let asked = drafted
            .calls()
            .asked
            .into_iter()
            .flat_map(|asked| policy::Item::beyond(policy::GrantKind::Connectors, asked, policy::Grant::nothing()));
        let asking =
            asked.filter(|item| item.name == policy::Grant::WILDCARD || declared.connectors.mentions(item.resource()));
        let mut reach = Self { asking: asking.map(|item| item.label()).collect(), ..Self::default() };
        for item in around.candidates(drafted) {
            match around.obstacle(drafted, &item) {
                Some(why) => reach.unreached.push((item.label(), why)),
                None if around.obstacle(saved, &item).is_none()
                    && (!item.kind.is_of_calls() || saved.calls().granted.contains_entry(&item.name)) =>
                {
                    reach.reached.push((Mark::None, item.label()))
                }
                None => reach.reached.push((Mark::gained(item.is_high_risk()), item.label())),
            }
        }
        reach
    }
}
