//! A dashboard and a JSON API over the [operations](modulith_runtime::operations), as an axum router.

mod access;
mod api;
mod assets;
mod failure;
#[doc(hidden)]
pub mod selection;

pub use access::{Access, Permission};
use axum::Router;
use axum::http::{HeaderValue, header};
use axum::middleware::{from_fn_with_state, map_response};
use axum::response::Response;
use modulith_runtime::operations::Operations;

/// The dashboard, to be mounted under any path with `nest_service`. It loads nothing from elsewhere.
///
/// ```
/// # use modulith_admin as admin;
/// # fn mount(operations: modulith_runtime::operations::Operations) -> Result<(), Box<dyn std::error::Error>> {
/// let access = admin::Access::token(std::env::var("ADMIN_TOKEN")?)?;
/// let routes: axum::Router = axum::Router::new().nest_service("/events", admin::router(operations, access));
/// # Ok(()) }
/// ```
pub fn router(operations: Operations, access: Access) -> Router {
    let api = api::routes().route_layer(from_fn_with_state(access, access::guard));
    assets::routes().nest("/api", api.with_state(operations)).layer(map_response(harden))
}

/// Even if a payload were taken for markup, no script of it would run.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";

async fn harden(mut response: Response) -> Response {
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
