use google_cloud_auth::credentials::Credentials;

use crate::Error;

/// Where a client connects, and as whom.
#[derive(Clone)]
pub(crate) struct Endpoint {
    pub url: String,
    pub credentials: Credentials,
}

/// `url` in the form to which a path can be added.
pub(crate) fn web_address(setting: &str, url: &str) -> Result<String, Error> {
    let parsed = reqwest::Url::parse(url.trim()).ok().filter(|url| {
        ["http", "https"].contains(&url.scheme())
            && url.query().is_none()
            && url.fragment().is_none()
    });
    parsed.map(|url| url.as_str().trim_end_matches('/').into()).ok_or_else(|| {
        Error::Setting(format!(
            "the {setting} is {url:?}; write it like \"https://example.com/path\""
        ))
    })
}

pub(crate) fn emulator_endpoint(host: &str) -> Result<String, Error> {
    let address = host.trim().trim_start_matches("http://").trim_end_matches('/');
    let parts = address
        .rsplit_once(':')
        .filter(|(name, port)| !name.is_empty() && port.parse::<u16>().is_ok());
    match parts {
        // An IPv6 address may come without its brackets.
        Some((name, port)) if name.parse::<std::net::Ipv6Addr>().is_ok() => {
            Ok(format!("http://[{name}]:{port}"))
        }
        Some((name, _)) if !name.contains('/') => Ok(format!("http://{address}")),
        _ => Err(Error::Setting(format!(
            "the emulator's host is {host:?}; write it like \"127.0.0.1:8085\""
        ))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_emulator_host_is_read_as_people_write_it() {
        for host in ["localhost:8085", " localhost:8085\r", "http://localhost:8085/"] {
            assert_eq!(emulator_endpoint(host).unwrap(), "http://localhost:8085");
        }
        for host in ["[::1]:8085", "::1:8085"] {
            assert_eq!(emulator_endpoint(host).unwrap(), "http://[::1]:8085");
        }
        for host in ["localhost", "8085", ":8085", "https://localhost:8085"] {
            assert!(emulator_endpoint(host).unwrap_err().to_string().contains("127.0.0.1:8085"));
        }
    }
}
