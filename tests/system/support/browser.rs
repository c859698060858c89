use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Stdio;

use fantoccini::{Client, ClientBuilder, Locator};
use hyper_util::client::legacy::connect::HttpConnector;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use super::{DEADLINE, eventually, in_time};

/// Headless Chromium, which can resolve no name and so reaches only loopback addresses.
pub struct Browser {
    pub client: Client,
    driver: Child,
    _profile: tempfile::TempDir,
}

impl Browser {
    pub async fn open(dark: bool) -> Self {
        let mut command = Command::new("chromedriver");
        command.arg("--port=0").stdout(Stdio::piped()).process_group(0);
        let mut driver = command.spawn().expect("run scripts/test, which installs chromedriver");
        let mut lines = BufReader::new(driver.stdout.take().unwrap()).lines();
        let port = loop {
            let line = in_time("chromedriver", lines.next_line()).await.unwrap().unwrap();
            if let Some((_, port)) = line.split_once("successfully on port ") {
                break port.trim_end_matches('.').to_owned();
            }
        };
        tokio::spawn(async move { while let Ok(Some(_)) = lines.next_line().await {} });

        let profile = tempfile::tempdir().unwrap();
        let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
            --disable-component-update --disable-sync --no-proxy-server --hide-scrollbars --window-size=1360,1240";
        let mut arguments = Vec::from_iter(flags.split(' ').map(String::from));
        arguments.push("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1".into());
        arguments.push(format!("--user-data-dir={}", profile.path().display()));
        arguments.push(format!("--blink-settings=preferredColorScheme={}", u8::from(!dark)));
        // Its sandbox does not start under root.
        if profile.path().metadata().unwrap().uid() == 0 {
            arguments.push("--no-sandbox".into());
        }
        let options = [("goog:chromeOptions".into(), json!({ "args": arguments }))];
        let client = (ClientBuilder::new(HttpConnector::new())
            .capabilities(options.into_iter().collect()))
        .connect(&format!("http://127.0.0.1:{port}"))
        .await
        .unwrap();
        Self { client, driver, _profile: profile }
    }

    pub async fn script(&self, script: &str) -> Value {
        self.client.execute(script, Vec::new()).await.unwrap()
    }

    /// Waits until the page shows all of `texts`, and gives all that it shows.
    pub async fn until_it_shows(&self, texts: &[&str]) -> String {
        let mut shown = String::new();
        let looking = eventually("the page", async || {
            shown = self.script("return document.body.innerText").await.as_str().unwrap().into();
            texts.iter().all(|text| shown.contains(text))
        });
        let found = tokio::time::timeout(DEADLINE / 2, looking).await.is_ok();
        assert!(found, "expected {texts:?} in:\n{shown}");
        shown
    }

    /// The page may be drawn again between finding an element and clicking it.
    pub async fn click(&self, xpath: &str) {
        eventually(xpath, async || match self.client.find(Locator::XPath(xpath)).await {
            Ok(element) => element.click().await.is_ok(),
            Err(_) => false,
        })
        .await;
    }

    /// Types `text` and Enter.
    pub async fn enter(&self, css: &str, text: &str) {
        let field =
            self.client.wait().at_most(DEADLINE).for_element(Locator::Css(css)).await.unwrap();
        field.clear().await.unwrap();
        field.send_keys(&format!("{text}\u{e007}")).await.unwrap();
    }

    /// Leaves a picture in `target/tmp/screenshots`.
    pub async fn photograph(&self, name: &str) {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("screenshots");
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join(format!("{name}.png")), self.client.screenshot().await.unwrap())
            .unwrap();
    }
}

impl Drop for Browser {
    /// The browser is in the driver's process group.
    fn drop(&mut self) {
        let group = format!("-{}", self.driver.id().unwrap());
        _ = std::process::Command::new("kill").args(["-KILL", "--", &group]).status();
    }
}
