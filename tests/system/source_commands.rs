//! What the `modulith` command does without a database.

use crate::support::command::run;

#[tokio::test]
async fn verify_and_docs_read_a_source_tree() {
    let (folder, store) =
        (tempfile::tempdir().unwrap(), concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/store"));
    let path = |name| folder.path().join(name).to_str().unwrap().to_owned();
    run("", &["verify", store]).await.ended(0, "The boundaries hold.");
    run("", &["docs", store, "--out", &path("docs")]).await.ended(0, "README.md");
    assert!(folder.path().join("docs/modules/orders.md").exists());

    std::fs::write(
        path("main.rs"),
        "mod a { pub mod b { pub fn c() {} } } mod d { use crate::a::b::c; }",
    )
    .unwrap();
    run("", &["verify", &path("main.rs")]).await.ended(1, "reaches into the internals of `a`");
    assert_eq!(
        run("", &["verify", "--json", &path("main.rs")]).await.json()[0]["known_violation_entry"],
        "d -> a::b::c"
    );
    run("", &["verify", &path("nowhere")]).await.ended(2, "nowhere");
    run("", &["completions", "bash"]).await.ended(0, "resubmit");
}

#[tokio::test]
async fn a_wrong_url_gets_its_cause_and_keeps_its_password() {
    let folder = tempfile::tempdir().unwrap();
    let missing = folder.path().join("slip.db");
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    for (url, expected) in [
        (String::new(), "set DATABASE_URL"),
        ("redis://me:hunter2@127.0.0.1".into(), "must begin with"),
        ("postgres://me:hunter2@127.0.0.1:port".into(), "cannot be read"),
        (format!("postgres://me:hunter2@{}", closed.local_addr().unwrap()), "Connection refused"),
        (format!("sqlite:{}", missing.display()), "there is no file"),
    ] {
        for arguments in [["status"], ["--help"]] {
            assert!(!format!("{:?}", run(&url, &arguments).await).contains("hunter2"));
        }
        run(&url, &["status"]).await.ended(2, expected);
    }
    assert!(!missing.exists());
    run("postgres://", &["migrate", "--print"]).await.ended(0, "CREATE FUNCTION");
}
