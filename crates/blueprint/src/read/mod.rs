//! Reads a whole manifest, strictly, reporting every issue in one run.

mod field;
mod settings;

use crate::{
    Binding, BindingRole, Blueprint, Control, FILE_NAME, Health, Log, Need, Product, Runtime, RuntimeKind, Scope,
};
use api::Issue;
use field::{Field, Fields};
use std::cell::RefCell;
use std::collections::HashSet;
use yaml::{Document, Unreadable};

const AT_TOP: [&str; 14] = [
    "name",
    "version",
    "description",
    "runtime",
    "instructions",
    "mcp",
    "settings",
    "secrets",
    "bindings",
    "state",
    "status",
    "controls",
    "logs",
    "health",
];
const NOT_FOR_ADAPTERS: [&str; 7] = ["status", "logs", "state", "secrets", "bindings", "instructions", "mcp"];

/// What is at a path of the bundle.
#[derive(Clone, Copy, PartialEq)]
pub enum Presence {
    There,
    Missing,
    /// A link on the way leads out of the bundle.
    Outside,
}

/// Whatever has an error is left out of `blueprint`.
#[derive(Default)]
pub struct Reading {
    pub blueprint: Blueprint,
    pub issues: Vec<Issue>,
}

impl Reading {
    pub fn new(bytes: &[u8], find: &dyn Fn(&str) -> Presence) -> Self {
        Self::parse(bytes, find).unwrap_or_else(|unreadable| Self { issues: vec![unreadable.issue], ..Self::default() })
    }

    pub fn is_valid(&self) -> bool {
        !self.issues.iter().any(Issue::is_error)
    }

    fn parse(bytes: &[u8], find: &dyn Fn(&str) -> Presence) -> Result<Self, Unreadable> {
        let text = yaml::decode(bytes)?;
        let document = Document::parse(text)?;
        let issues = RefCell::default();
        let empty = || {
            Unreadable::at(text, 0..0, "The manifest is empty. It needs `name`, `version` and `runtime`.".to_owned())
        };
        let top = Field::root(document.root().ok_or_else(empty)?, &issues).fields(&AT_TOP);
        let blueprint = top.map(|top| Reader { find }.blueprint(&top)).unwrap_or_default();
        Ok(Self { blueprint, issues: issues.take().locate(text)? })
    }
}

struct Reader<'a> {
    find: &'a dyn Fn(&str) -> Presence,
}

impl Reader<'_> {
    fn blueprint(&self, top: &Fields) -> Blueprint {
        let runtime = top.require("runtime").and_then(|field| self.runtime(&field)).unwrap_or_default();
        if runtime.kind == RuntimeKind::Adapter {
            top.forbid(
                &NOT_FOR_ADAPTERS,
                "can't be named with an adapter, whose agent the runtime neither starts nor reads.",
            );
        }
        let mcp = top.get("mcp").map(|field| if field.node.as_str().is_some() { vec![field] } else { field.items() });
        let [mut secrets, mut products, mut states, mut controls, mut logs] = <[HashSet<String>; 5]>::default();
        let state: Vec<_> = top.list("state").filter_map(|field| self.state(&field.once(&mut states)?)).collect();
        let replaced = |field: &Field| {
            let path = self.shipped(field)?;
            if state.iter().any(|kept| crate::is_within(&path, kept)) {
                field.warning("is in the state, so no update will replace it.");
            }
            Some(path)
        };
        Blueprint {
            name: top.require("name").and_then(|field| field.line(128)).unwrap_or_default(),
            version: top.require("version").and_then(|field| field.line(128)).unwrap_or_default(),
            description: top.get("description").and_then(|field| field.text()),
            runtime,
            instructions: top.list("instructions").filter_map(|field| replaced(&field)).collect(),
            mcp: mcp.iter().flatten().filter_map(replaced).collect(),
            settings: top.get("settings").and_then(|field| settings::read(&field)).unwrap_or_default(),
            secrets: top.list("secrets").filter_map(|field| need(&field, &mut secrets)).collect(),
            bindings: top.list("bindings").filter_map(|field| binding(&field, &mut products)).collect(),
            state,
            status: top.get("status").and_then(|field| self.written(&field)),
            controls: top.list("controls").filter_map(|field| field.once(&mut controls)?.word(Control::ALL)).collect(),
            logs: top.list("logs").filter_map(|field| self.log(&field, &mut logs)).collect(),
            health: top.get("health").and_then(|field| health(&field)),
        }
    }

    fn runtime(&self, field: &Field) -> Option<Runtime> {
        let fields = field.fields(&["type", "command", "workdir", "file", "timeout_seconds"])?;
        let named = fields.require("type");
        let kind = named.as_ref().and_then(|field| field.word(RuntimeKind::ALL));
        let (required, forbidden): (_, &[&str]) = match kind {
            Some(RuntimeKind::Process) => (Some("command"), &["file", "timeout_seconds"]),
            Some(RuntimeKind::Compose) => (Some("file"), &["command", "workdir", "timeout_seconds"]),
            Some(RuntimeKind::Adapter) => (Some("command"), &["file"]),
            None => (None, &[]),
        };
        required.and_then(|name| fields.require(name));
        fields.forbid(forbidden, &format!("is not a field of the runtime `{}`.", kind.unwrap_or_default().word()));
        named.filter(|_| kind == Some(RuntimeKind::Compose)).inspect(|field| {
            field.warning("is `compose`, which is untested: `caldera` checks such a bundle, and doesn't run it.")
        });
        let workdir = |field: Field| match field.text()? {
            path if path == "." || path.starts_with('/') && kind == Some(RuntimeKind::Adapter) => Some(path),
            _ => self.shipped(&field),
        };
        Some(Runtime {
            kind: kind.unwrap_or_default(),
            command: fields.get("command").map(|field| command(&field)).unwrap_or_default(),
            workdir: fields.get("workdir").and_then(workdir),
            file: fields.get("file").and_then(|field| self.shipped(&field)),
            timeout_seconds: fields.get("timeout_seconds").and_then(|field| field.seconds()),
        })
    }

    /// A path that the agent may make for itself.
    fn written(&self, field: &Field) -> Option<String> {
        let path = field.path()?;
        if (self.find)(&path) == Presence::Outside {
            field.error("leads out of the bundle, by a link.")
        } else {
            Some(path)
        }
    }

    /// A path that the bundle should bring.
    fn shipped(&self, field: &Field) -> Option<String> {
        let path = self.written(field)?;
        if (self.find)(&path) == Presence::Missing {
            field.warning("names nothing in the bundle.");
        }
        Some(path)
    }

    fn state(&self, field: &Field) -> Option<String> {
        let path = self.written(field)?;
        if crate::is_within(&path.to_lowercase(), FILE_NAME) {
            field.error("can't be the manifest, which an update must replace.")
        } else {
            Some(path)
        }
    }

    fn log(&self, field: &Field, names: &mut HashSet<String>) -> Option<Log> {
        let fields = field.fields(&["name", "path"])?;
        let name = fields.require("name").and_then(|field| field.once(names)?.line(128));
        let path = fields.require("path").and_then(|field| self.written(&field));
        Some(Log { name: name?, path: path? })
    }
}

fn command(field: &Field) -> Vec<String> {
    if field.node.as_str().is_some() {
        return field
            .error("must be a list such as `[python3, agent.py]`, since no shell reads it.")
            .unwrap_or_default();
    }
    if field.node.items().is_some_and(|mut items| items.next().is_none_or(|program| program.as_str() == Some(""))) {
        field.error::<()>("must begin with a program.");
    }
    field.items().iter().filter_map(Field::text).collect()
}

fn health(field: &Field) -> Option<Health> {
    let fields = field.fields(&["command", "timeout_seconds"])?;
    let timeout_seconds = fields.get("timeout_seconds").and_then(|field| field.seconds());
    Some(Health { command: command(&fields.require("command")?), timeout_seconds })
}

fn need(field: &Field, names: &mut HashSet<String>) -> Option<Need> {
    let fields = field.fields(&["name", "purpose", "optional"])?;
    let name = fields.require("name").and_then(|field| {
        match field.clone().once(names)?.identifier(u8::is_ascii_uppercase, "upper-case")? {
            name if name.starts_with("CALDERA_") => {
                field.error("can't start with `CALDERA_`, which is the runtime's own.")
            }
            name => Some(name),
        }
    });
    let purpose = fields.require("purpose").and_then(|field| {
        Some(field.text()?).filter(|text| !text.trim().is_empty()).or_else(|| field.error("can't be empty."))
    });
    let optional = fields.get("optional").and_then(|field| field.boolean()).unwrap_or_default();
    Some(Need { name: name?, purpose: purpose?.trim().into(), optional })
}

fn binding(field: &Field, products: &mut HashSet<String>) -> Option<Binding> {
    let fields = field.fields(&["product", "role", "scopes"])?;
    let product = fields.require("product").and_then(|field| field.once(products)?.word(Product::ALL));
    let role = fields.require("role").and_then(|field| field.word(BindingRole::ALL));
    let listed = fields.require("scopes")?;
    let mut seen = HashSet::new();
    if listed.node.items().is_some_and(|items| items.count() == 0) {
        listed.error::<()>("must have from 1 to 4 scopes.");
    }
    let scopes = listed.items().into_iter().filter_map(|field| field.once(&mut seen)?.word(Scope::ALL)).collect();
    Some(Binding { product: product?, role: role?, scopes })
}
