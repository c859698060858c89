//! `scripts/check-exports` has Terraform validate the expected file.

use std::os::unix::fs::PermissionsExt;

use modulith::pubsub::{Builder, PubSub, Push};
use modulith::transport::Topology;

use super::provisioning::everything;
use super::tokens::{ACCOUNT, AUDIENCE};
use crate::contracts::{assert_matches_file, avro, builder};

const APPLICATION: &str = "shop@shop.iam.gserviceaccount.com";

fn exports() -> [(&'static str, Builder, Topology); 2] {
    let mut with_avro =
        builder(everything::MODULE).only_modules([avro::MODULE]).topology().unwrap();
    with_avro.topics.retain(|topic| !topic.name.starts_with("invoices-"));
    with_avro.subscriptions.retain(|it| !it.topic.starts_with("invoices-"));
    with_avro.subscriptions[0].exactly_once = true;
    let computed =
        modulith::Route::new("seen-{kind}", "Byte", |byte: &u8| *byte).fill("kind", |_| "any");
    let pushed = builder(everything::MODULE).route(computed).topology().unwrap();
    let push = Push::new(AUDIENCE, ACCOUNT).unwrapped([]);
    [
        ("pull", PubSub::builder("shop"), with_avro),
        ("push", PubSub::builder("shop").push(push), pushed),
    ]
}

#[tokio::test]
async fn both_exports_hold_the_topology_and_its_roles() {
    for (name, builder, topology) in exports() {
        assert_matches_file(
            &format!("{name}.tf"),
            &builder.terraform(&topology, APPLICATION).unwrap(),
        );
        assert_matches_file(
            &format!("{name}.sh"),
            &builder.gcloud_script(&topology, APPLICATION).unwrap(),
        );
        assert!(builder.terraform(&topology, "a@b\"; rm").is_err());
    }
}

#[tokio::test]
async fn the_script_hands_filters_and_schemas_to_gcloud_as_they_are() {
    let folder = tempfile::tempdir().unwrap();
    let stub = folder.path().join("gcloud");
    let finds_nothing = "#!/bin/sh\ncase \"$2 $3\" in *' describe') exit 1 ;; describe*) echo 42 ;; *) printf '%s\\0' \"$@\" ;; esac\n";
    std::fs::write(&stub, finds_nothing).unwrap();
    std::fs::set_permissions(&stub, PermissionsExt::from_mode(0o755)).unwrap();

    let [(_, builder, topology), _] = exports();
    let mut shell = std::process::Command::new("/bin/sh");
    shell
        .env("PATH", folder.path())
        .arg("-c")
        .arg(builder.gcloud_script(&topology, APPLICATION).unwrap());
    let output = shell.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let arguments = Vec::from_iter(str::from_utf8(&output.stdout).unwrap().split('\0'));
    for expected in [
        format!("--message-filter={}", topology.subscriptions[0].filter.as_ref().unwrap()),
        format!(
            "--definition={}",
            topology.topics[0].messages[0].avro.as_ref().unwrap().definition
        ),
        "--member=serviceAccount:service-42@gcp-sa-pubsub.iam.gserviceaccount.com".into(),
    ] {
        assert!(arguments.contains(&&*expected), "no {expected} in {arguments:#?}");
    }
}
