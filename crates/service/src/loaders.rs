//! Tells the kernel which capability reads each part of the snapshot from the database.

use crate::kernel::snapshot::{Ids, Loader, PartKind};
use crate::{access, identity, kernel, manifests, runtime};
use futures_util::future::BoxFuture;

pub fn load<'l>(loader: &'l mut Loader, part: PartKind, ids: Ids) -> BoxFuture<'l, sqlx::Result<()>> {
    Box::pin(async move {
        match part {
            PartKind::Person => identity::people::load(loader, ids).await,
            PartKind::Group => identity::groups::load(loader, ids).await,
            PartKind::Role => access::roles::load(loader, ids).await,
            PartKind::Credential => kernel::credentials::load(loader, ids).await,
            PartKind::Project => manifests::load_projects(loader, ids).await,
            PartKind::Members => access::members::load(loader, ids).await,
            PartKind::Ceilings => access::ceilings::load(loader, ids).await,
            PartKind::Runners => access::runners::load(loader, ids).await,
            PartKind::Suspensions => access::suspensions::load(loader, ids).await,
            PartKind::Apps => access::apps::load(loader, ids).await,
            PartKind::Secrets => runtime::secrets::load(loader, ids).await,
            PartKind::Connectors => runtime::connectors::load(loader, ids).await,
            PartKind::Backends => runtime::backends::load(loader, ids).await,
            PartKind::Schedules => runtime::triggers::load_schedules(loader, ids).await,
            PartKind::Runs => runtime::triggers::load_runs(loader, ids).await,
            PartKind::Session => runtime::sessions::load(loader, ids).await,
            // Other refs than the default branch, change requests and orders: no decision reads them.
            PartKind::Git | PartKind::Orders => Ok(()),
        }
    })
}
