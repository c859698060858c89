use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};
use tokio::sync::watch;

use super::in_time;

/// An instance in a process of its own. `tests/node` lists its settings and commands.
pub struct Node {
    child: Child,
    lines: watch::Receiver<Vec<String>>,
}

impl Node {
    pub fn spawn(url: &str, settings: &[(&str, &str)]) -> Self {
        Self::run(env!("CARGO_BIN_EXE_node"), url, settings)
    }

    /// Starts the node of release 0.1.0.
    pub async fn start_released(url: &str, settings: &[(&str, &str)]) -> Self {
        let program = std::env::var("RELEASED_NODE").expect("run scripts/test, which builds it");
        let mut node = Self::run(&program, url, settings);
        node.until_it_says("started").await;
        node
    }

    fn run(program: &str, url: &str, settings: &[(&str, &str)]) -> Self {
        let mut command = Command::new(program);
        command.arg(url).env_clear().envs(settings.iter().copied());
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap()).lines();
        let (sender, lines) = watch::channel(Vec::new());
        tokio::spawn(async move {
            while let Ok(Some(line)) = output.next_line().await {
                println!("node: {line}");
                sender.send_modify(|lines| lines.push(line));
            }
        });
        Self { child, lines }
    }

    pub async fn start(url: &str, settings: &[(&str, &str)]) -> Self {
        let mut node = Self::spawn(url, settings);
        node.until_it_says("started").await;
        node
    }

    pub async fn until_it_says(&mut self, line: &str) {
        let said = self.lines.wait_for(|lines| lines.iter().any(|it| it.contains(line)));
        in_time(line, said).await.expect("the node ended first");
    }

    pub async fn tell(&mut self, command: &str) {
        self.child
            .stdin
            .as_mut()
            .unwrap()
            .write_all(format!("{command}\n").as_bytes())
            .await
            .unwrap();
    }

    pub async fn kill(&mut self) {
        self.child.kill().await.unwrap();
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub fn has_failed(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some_and(|status| status.code() == Some(1))
    }

    pub fn has_aborted(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some_and(|status| status.signal() == Some(6))
    }

    pub fn freeze(&self) {
        self.signal("STOP");
    }

    pub fn thaw(&self) {
        self.signal("CONT");
    }

    fn signal(&self, name: &str) {
        signal(name, self.child.id().unwrap());
    }
}

/// `process` must be one that the test has started.
pub fn signal(name: &str, process: u32) {
    let command = format!("kill -{name} {process}");
    assert!(std::process::Command::new("sh").args(["-c", &command]).status().unwrap().success());
}
