//! The web page's files, from `web/`.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;

macro_rules! files {
    ($($name:literal),+) => {
        [$(($name, include_str!(concat!("../../web/", $name)))),+]
    };
}

pub(super) fn router<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let files = files!(
        "index.html",
        "icon.svg",
        "style.css",
        "main.js",
        "api.js",
        "dom.js",
        "words.js",
        "helplines.js",
        "talk.js",
        "why.js",
        "assist.js",
        "chart.js",
        "review.js"
    );
    files
        .into_iter()
        .fold(Router::new(), |router, (name, text)| {
            let (path, kind) = match name.rsplit_once('.') {
                Some((_, "html")) => ("/".into(), "text/html; charset=utf-8"),
                Some((_, "css")) => (format!("/page/{name}"), "text/css; charset=utf-8"),
                Some((_, "svg")) => (format!("/page/{name}"), "image/svg+xml"),
                _ => (format!("/page/{name}"), "text/javascript; charset=utf-8"),
            };
            router.route(&path, get(async move || ([(CONTENT_TYPE, kind)], text)))
        })
}
