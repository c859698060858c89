use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;

/// What the proxy does with a piece that a client sends.
#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Forward,
    /// Closes the connection in its place.
    Cut,
    /// Lets the server act on it, and closes the connection in place of the answer.
    CutAnswer,
    /// Leaves the connection open, and passes nothing more either way.
    GoSilent,
}

type Rule = Arc<dyn Fn(&[u8]) -> Action + Send + Sync>;

/// A TCP proxy on loopback that breaks connections as a test tells it.
pub struct Proxy {
    pub address: String,
    server: watch::Sender<String>,
    rule: watch::Sender<Rule>,
    cuts: watch::Sender<()>,
    _tasks: JoinSet<()>,
}

pub fn contains(piece: &[u8], text: &str) -> bool {
    piece.windows(text.len()).any(|window| window == text.as_bytes())
}

impl Proxy {
    pub async fn to(server: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let (rule, cuts) =
            (watch::Sender::<Rule>::new(Arc::new(|_| Action::Forward)), watch::Sender::new(()));
        let server = watch::Sender::new(server.to_owned());
        let (servers, rules, all_cuts) = (server.subscribe(), rule.subscribe(), cuts.clone());
        let mut tasks = JoinSet::new();
        tasks.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let server = servers.borrow().clone();
                tokio::spawn(relay(client, server, rules.clone(), all_cuts.subscribe()));
            }
        });
        Self { address, server, rule, cuts, _tasks: tasks }
    }

    pub fn set_rule(&self, rule: impl Fn(&[u8]) -> Action + Send + Sync + 'static) {
        self.rule.send_replace(Arc::new(rule));
    }

    /// Silences the next `count` connections that send a piece which `fits`. Ends once it has.
    pub fn swallow<F: Fn(&[u8]) -> bool + Send + Sync + 'static>(
        &self,
        count: usize,
        fits: F,
    ) -> impl Future<Output = ()> + use<F> {
        let (seen, done) = (AtomicUsize::new(0), super::Gate::default());
        let last = done.clone();
        self.set_rule(move |piece| {
            match fits(piece).then(|| seen.fetch_add(1, Ordering::Relaxed) + 1) {
                Some(number) if number <= count => {
                    if number == count {
                        last.open();
                    }
                    Action::GoSilent
                }
                _ => Action::Forward,
            }
        });
        async move { super::in_time("pieces to swallow", done.pass()).await }
    }

    /// Leads new connections to another server.
    pub fn redirect(&self, server: String) {
        self.server.send_replace(server);
    }

    pub fn cut_all(&self) {
        self.cuts.send_replace(());
    }

    pub fn go_down(&self) {
        self.set_rule(|_| Action::Cut);
        self.cut_all();
    }

    pub fn come_up(&self) {
        self.set_rule(|_| Action::Forward);
    }
}

async fn relay(
    mut client: TcpStream,
    server: String,
    rule: watch::Receiver<Rule>,
    mut cuts: watch::Receiver<()>,
) -> Option<()> {
    let mut server = TcpStream::connect(server).await.ok()?;
    client.set_nodelay(true).and(server.set_nodelay(true)).ok()?;
    let (mut up, mut down) = (vec![0; 1 << 16], vec![0; 1 << 16]);
    let mut state = Action::Forward;
    loop {
        tokio::select! {
            _ = cuts.changed() => return None,
            read = client.read(&mut up) => {
                let piece = &up[..read.ok().filter(|&length| length > 0)?];
                if state == Action::Forward {
                    let rule = rule.borrow().clone();
                    state = rule(piece);
                }
                match state {
                    Action::Cut => return None,
                    Action::GoSilent => {}
                    _ => server.write_all(piece).await.ok()?,
                }
            }
            read = server.read(&mut down), if state != Action::GoSilent => {
                let length = read.ok().filter(|&length| length > 0 && state == Action::Forward)?;
                client.write_all(&down[..length]).await.ok()?;
            }
        }
    }
}
