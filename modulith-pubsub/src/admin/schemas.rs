use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use google_cloud_auth::credentials::CacheableResource;
use google_cloud_gax::error::rpc::Code;
use google_cloud_pubsub::client::SchemaService;
use google_cloud_pubsub::model::Schema;
use google_cloud_pubsub::model::schema::Type;
use modulith_runtime::BoxError;
use modulith_runtime::transport::{AvroEncoding, AvroSchema, Message};
use reqwest::StatusCode;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{Report, unless};
use crate::endpoint::Endpoint;
use crate::names::{Kind, Name};
use crate::{Error, locked};

pub(crate) struct Schemas {
    service: SchemaService,
    http: reqwest::Client,
    endpoint: Endpoint,
    /// A schema's revisions, as of when one of them was first named.
    revisions: Mutex<HashMap<(Name, String), Arc<Revisions>>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Revisions {
    schemas: Vec<Schema>,
}

impl Schemas {
    pub(super) fn new(
        service: SchemaService,
        endpoint: Endpoint,
        timeout: Duration,
    ) -> Result<Self, Error> {
        let http = reqwest::Client::builder().timeout(timeout).build().map_err(Error::client)?;
        Ok(Self { service, http, endpoint, revisions: Mutex::default() })
    }

    /// The Avro revisions of the schema that the service checked `message` against. The one that it
    /// names comes first, but is only the newest that fits.
    pub async fn of_message(&self, message: &Message) -> Result<Vec<AvroSchema>, BoxError> {
        let attribute = |name| message.attribute(&format!("googclient_schema{name}"));
        let name = attribute("name").and_then(|name| Name::parse(Kind::Schema, "", name).ok());
        let Some(key) = name.zip(attribute("revisionid").map(String::from)) else {
            return Ok(Vec::new());
        };

        let known = locked(&self.revisions).get(&key).cloned();
        let revisions = match known {
            Some(revisions) => revisions,
            None => {
                // A schema has at most 20.
                let listed = self.fetch(&key.0, ":listRevisions?pageSize=100&view=FULL").await?;
                let mut revisions: Revisions = listed.unwrap_or_default();
                revisions.schemas.sort_by_key(|schema| schema.revision_id != key.1);
                if revisions.schemas.first().is_some_and(|named| named.revision_id != key.1) {
                    return Err(
                        format!("the schema `{}` has no revision {:?}", key.0, key.1).into()
                    );
                }
                locked(&self.revisions).entry(key).or_insert(revisions.into()).clone()
            }
        };
        let encoding = if attribute("encoding") == Some("JSON") {
            AvroEncoding::Json
        } else {
            AvroEncoding::Binary
        };
        let avro = revisions.schemas.iter().filter(|schema| schema.r#type == Type::Avro);
        Ok(avro.map(|schema| AvroSchema::new(&schema.definition, encoding)).collect())
    }

    /// Creates the schema, or adds a revision if its latest differs.
    pub(super) async fn provision(
        &self,
        name: &Name,
        definition: &str,
        report: &mut Report,
    ) -> Result<(), Error> {
        let schema = Schema::new().set_name(name).set_type(Type::Avro).set_definition(definition);
        let parsed = |definition| serde_json::from_str::<serde_json::Value>(definition).ok();
        match self.fetch::<Schema>(name, "?view=FULL").await? {
            None => {
                let create =
                    self.service.create_schema().set_parent(format!("projects/{}", name.project));
                let created = unless(
                    Code::AlreadyExists,
                    create.set_schema_id(&name.id).set_schema(schema).send().await,
                );
                report.created.extend(
                    created.map_err(Error::request("create", name))?.map(|_| name.to_string()),
                );
            }
            Some(latest) if parsed(&latest.definition) != parsed(definition) => {
                let commit =
                    self.service.commit_schema().set_name(name).set_schema(schema).send().await;
                commit.map_err(Error::request("add a revision to", name))?;
                report.updated.push(format!("{name}: a new revision"));
            }
            Some(_) => {}
        }
        Ok(())
    }

    /// Not through Google's client: the emulator never answers the request that it makes.
    async fn fetch<T: DeserializeOwned>(
        &self,
        name: &Name,
        request: &str,
    ) -> Result<Option<T>, Error> {
        let (Endpoint { url, credentials }, Name { project, .. }) = (&self.endpoint, name);
        let url = format!("{url}/v1/projects/{project}/schemas/{}{request}", name.id_in_url());
        let fetch = async {
            let mut request = self.http.get(url);
            if let CacheableResource::New { data, .. } =
                credentials.headers(Default::default()).await?
            {
                request = request.headers(data);
            }
            let response = request.send().await?;
            match response.status() {
                StatusCode::NOT_FOUND => Ok(None),
                StatusCode::FORBIDDEN => {
                    Err("permission denied; grant roles/pubsub.viewer on it".into())
                }
                _ => Ok::<_, BoxError>(Some(response.error_for_status()?.json().await?)),
            }
        };
        fetch.await.map_err(Error::request("read", name))
    }
}
