//! Who may do what, and from where.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use futures_util::future::BoxFuture;
use modulith_runtime::{Error, RejectionKind, Result};
use subtle::ConstantTimeEq;

use crate::failure::Failure;

const SHORTEST_TOKEN: usize = 16;

/// How the dashboard's requests are authorized. There is no default.
///
/// It guards the API, and so all data. The page and its scripts are the same for everyone.
#[derive(Clone)]
pub struct Access {
    check: Arc<dyn Fn(Parts) -> BoxFuture<'static, Permission> + Send + Sync>,
    takes_token: bool,
}

/// What one request may do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Permission {
    /// Nothing.
    None,
    /// See everything, payloads too.
    Read,
    /// Also resubmit, discard, pause and resume.
    Write,
}

impl Access {
    /// Lets whoever has `token` do everything. The page asks for it, or takes it from a link that
    /// ends in `#token=…`. Scripts send `Authorization: Bearer …`.
    ///
    /// # Errors
    ///
    /// If it has fewer than 16 characters, or any that are not visible ASCII.
    pub fn token(token: impl AsRef<str>) -> Result<Self> {
        let token = token.as_ref().trim().to_owned();
        if token.len() < SHORTEST_TOKEN || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::refused(
                RejectionKind::Argument,
                format!(
                    "the dashboard's token needs at least {SHORTEST_TOKEN} visible ASCII characters and no \
                 spaces; make one with `openssl rand -hex 16`"
                ),
            ));
        }
        let check = move |request: Parts| {
            let given = text(&request.headers, "authorization").and_then(|it| it.split_once(' '));
            let is_right = given.is_some_and(|(scheme, given)| {
                scheme.eq_ignore_ascii_case("bearer")
                    && given.as_bytes().ct_eq(token.as_bytes()).into()
            });
            std::future::ready(if is_right { Permission::Write } else { Permission::None })
        };
        Ok(Self { takes_token: true, ..Self::check(check) })
    }

    /// Asks the application about each request, such as by its session cookie, or by an extension
    /// that the application's own middleware has set.
    ///
    /// ```
    /// use modulith_admin::{Access, Permission};
    /// # #[derive(Clone)] struct User { on_call: bool }
    ///
    /// let access = Access::check(async |request| match request.extensions.get::<User>() {
    ///     Some(user) if user.on_call => Permission::Write,
    ///     Some(_) => Permission::Read,
    ///     None => Permission::None,
    /// });
    /// ```
    pub fn check<F: Future<Output = Permission> + Send + 'static>(
        check: impl Fn(Parts) -> F + Send + Sync + 'static,
    ) -> Self {
        Self { check: Arc::new(move |request| Box::pin(check(request))), takes_token: false }
    }
}

impl std::fmt::Debug for Access {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Access").finish_non_exhaustive()
    }
}

pub(crate) async fn guard(
    State(access): State<Access>,
    request: Request,
    next: Next,
) -> Result<Response, Failure> {
    let (mut parts, body) = request.into_parts();
    let forbidden = |message| Err(Failure::new(StatusCode::FORBIDDEN, message));
    if is_cross_site(&parts) {
        return forbidden("requests from other sites are refused");
    }
    match (access.check)(parts.clone()).await {
        Permission::None if access.takes_token => {
            Err(Failure::new(StatusCode::UNAUTHORIZED, "the token is missing or wrong"))
        }
        Permission::None => {
            forbidden("sign in to the application as someone who may see its events")
        }
        Permission::Read if parts.method != Method::GET => forbidden("you may only look"),
        permission => {
            parts.extensions.insert(permission);
            Ok(next.run(Request::from_parts(parts, body)).await)
        }
    }
}

/// This holds even where the application allows every origin by CORS. Browsers send `Sec-Fetch-Site`
/// only to HTTPS and loopback; a request with neither header comes from no other site's script.
fn is_cross_site(request: &Parts) -> bool {
    if let Some(site) = text(&request.headers, "sec-fetch-site") {
        return !["same-origin", "none"].contains(&site);
    }
    let host = text(&request.headers, "host").or(request.uri.authority().map(|it| it.as_str()));
    request.headers.contains_key(header::ORIGIN)
        && (text(&request.headers, "origin").and_then(|origin| origin.split_once("://")))
            .is_none_or(|(_, from)| Some(from) != host)
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}
