use std::process::Stdio;

use tokio::process::Command;

use super::in_time;

/// The `modulith` command. The node is that when it is called by its name, which saves a binary.
pub fn modulith(url: &str, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_node"));
    command.arg0("modulith").args(arguments).env_clear().env("DATABASE_URL", url);
    command.stdin(Stdio::null()).kill_on_drop(true);
    command
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

pub async fn run(url: &str, arguments: &[&str]) -> Ran {
    let output = in_time("the command", modulith(url, arguments).output()).await.unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    Ran { code: output.status.code().unwrap(), out, err }
}

impl Ran {
    /// Asserts the exit code, and that it printed `text` on either stream.
    #[track_caller]
    pub fn ended(self, code: i32, text: &str) -> Self {
        assert!(
            self.code == code && (self.out.contains(text) || self.err.contains(text)),
            "{self:#?}"
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("{self:#?}"))
    }
}
