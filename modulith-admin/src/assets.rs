//! The page, its scripts and its styles, which are compiled in.

use axum::Router;
use axum::extract::OriginalUri;
use axum::http::header::CONTENT_TYPE;
use axum::response::{Html, Redirect};
use axum::routing::get;

macro_rules! assets {
    ($($media_type:literal: $($file:literal),*;)*) => {
        [$($((concat!("/assets/", $file), $media_type, include_str!(concat!("../assets/", $file))),)*)*]
    };
}

pub(crate) fn routes() -> Router {
    let assets = assets! {
        "image/svg+xml": "icon.svg";
        "text/css; charset=utf-8": "theme.css", "layout.css", "parts.css";
        "text/javascript; charset=utf-8":
            "main.js", "api.js", "dom.js", "format.js", "actions.js", "parts/basics.js", "parts/charts.js",
            "parts/graph.js", "parts/layers.js", "parts/payload.js", "parts/rows.js", "pages/overview.js",
            "pages/listener.js", "pages/failures.js", "pages/events.js", "pages/row.js", "pages/instances.js";
    };
    let page = Html(include_str!("../assets/index.html"));
    let router = Router::new().route("/", get(to_the_page)).route("/ui", get(page));
    assets.into_iter().fold(router, |router, (path, media_type, content)| {
        router.route(path, get(([(CONTENT_TYPE, media_type)], content)))
    })
}

/// The page lies one step below the mount, so that its relative links work there, also behind a
/// proxy that changes the path's beginning.
async fn to_the_page(OriginalUri(uri): OriginalUri) -> Redirect {
    match uri.path().rsplit('/').next() {
        None | Some("") => Redirect::temporary("ui"),
        Some(mount) => Redirect::temporary(&format!("./{mount}/ui")),
    }
}
