use super::shell::Shell;
use super::{Assets, Lazy, Visit};
use crate::enhance::Enhancements;
use hydration_context::SsrSharedContext;
use leptos::prelude::*;
use std::sync::Arc;

/// The page has its data already, so it is written in one pass, with nothing to wait for.
pub fn render(assets: Assets, visit: Visit, title: String, body: Lazy, dialog: Option<Lazy>) -> String {
    let owner = Owner::new_root(Some(Arc::new(SsrSharedContext::new_islands())));
    let html = owner.with(|| {
        provide_context(visit);
        let has_dialog = dialog.is_some();
        view! {
            <!DOCTYPE html>
            <html lang="en">
                <head>
                    <meta charset="utf-8" />
                    <meta name="viewport" content="width=device-width, initial-scale=1" />
                    <meta name="color-scheme" content="light dark" />
                    <title>{title + " · Beeuni"}</title>
                    <link rel="icon" href=assets.icon />
                    {assets
                        .fonts
                        .map(|font| {
                            view! { <link rel="preload" href=font r#as="font" type="font/woff2" crossorigin="" /> }
                        })}
                    <link rel="stylesheet" href=assets.style />
                    <link rel="modulepreload" href=assets.bindings />
                    <script type="module" src=assets.script></script>
                </head>
                <body>
                    <Shell inert=has_dialog>{body()}</Shell>
                    {dialog.map(|dialog| dialog())}
                    <Enhancements />
                </body>
            </html>
        }
        .to_html()
    });
    owner.unset_with_forced_cleanup();
    html
}
