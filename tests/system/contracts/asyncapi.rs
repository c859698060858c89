use modulith::Route;

use super::{assert_matches_file, avro, builder, snapshot};
use crate::sqlite::suite::subscribers::in_transaction;

/// `scripts/check-exports` has AsyncAPI's own parser validate the file.
#[tokio::test]
async fn the_document_describes_what_is_sent_and_received() {
    let computed = Route::new("seen-{kind()}", "Byte", |byte: &u8| *byte).fill("kind()", |_| "any");
    let builder =
        builder(snapshot::first::MODULE).only_modules([avro::MODULE, in_transaction::MODULE]);
    let document = builder.route(computed).topology().unwrap().asyncapi("Shop", "1.0");
    assert_matches_file("asyncapi.json", &format!("{document:#}\n"));
}
