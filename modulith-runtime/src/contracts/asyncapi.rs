use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::transport::{AvroEncoding, EVENT_ID, EVENT_TYPE, MessageType, SCHEMA_VERSION, Topology};

impl Topology {
    /// Describes what the application sends and receives, as an AsyncAPI 3.0 document.
    ///
    /// ```
    /// let document = modulith_runtime::transport::Topology::linked()?.asyncapi("Shop", "1.0");
    /// assert_eq!(document["info"]["title"], "Shop");
    /// # Ok::<(), modulith_runtime::Error>(())
    /// ```
    pub fn asyncapi(&self, title: &str, version: &str) -> Value {
        let mut document = json!({
            "asyncapi": "3.0.0",
            "info": { "title": title, "version": version },
            "channels": {},
            "operations": {},
        });
        for topic in &self.topics {
            let channel = add_channel(&mut document, &topic.name);
            for message in &topic.messages {
                let id = identifier(&message.label());
                let location = format!("#/channels/{channel}/messages/{id}/payload/schema");
                document["channels"][&channel]["messages"][&id] = sent(message, &location);
            }
            document["operations"][format!("send.{channel}")] =
                json!({ "action": "send", "channel": reference(&format!("channels/{channel}")) });
        }
        for subscription in &self.subscriptions {
            let channel = add_channel(&mut document, &subscription.topic);
            let messages = &mut document["channels"][&channel]["messages"];
            let mut taken = BTreeSet::new();
            for name in &subscription.event_types {
                let known = messages
                    .as_object()
                    .into_iter()
                    .flatten()
                    .filter(|(_, it)| it["name"] == *name);
                let mut ids = Vec::from_iter(known.map(|(id, _)| id.clone()));
                if ids.is_empty() {
                    messages[identifier(name)] = json!({ "name": name });
                    ids.push(identifier(name));
                }
                taken.extend(ids);
            }
            let mut operation = json!({ "action": "receive", "channel": reference(&format!("channels/{channel}")) });
            if !taken.is_empty() {
                operation["messages"] = taken
                    .iter()
                    .map(|id| reference(&format!("channels/{channel}/messages/{id}")))
                    .collect();
            }
            document["operations"][format!("receive.{}", identifier(&subscription.name))] =
                operation;
        }
        // The same whether or not another crate turns on serde_json's `preserve_order`.
        document.sort_all_objects();
        document
    }
}

/// Returns the channel's id.
fn add_channel(document: &mut Value, topic: &str) -> String {
    let id = identifier(topic);
    let channel = &mut document["channels"][&id];
    if channel.is_null() {
        *channel = json!({ "messages": {} });
        let mut address = topic.to_owned();
        for name in topic.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0)) {
            let parameter = identifier(name).replace('.', "-");
            address = address.replace(&format!("{{{name}}}"), &format!("{{{parameter}}}"));
            channel["parameters"][parameter] =
                json!({ "description": format!("The event's `{name}`.") });
        }
        channel["address"] = address.into();
    }
    id
}

/// `location` is where the payload's schema will stand.
fn sent(message: &MessageType, location: &str) -> Value {
    let mut headers = json!({
        "type": "object",
        "required": [EVENT_ID, EVENT_TYPE],
        "properties": {
            EVENT_ID: { "type": "string", "format": "uuid" },
            EVENT_TYPE: { "type": "string", "const": message.name },
        },
    });
    if let Some(version) = &message.version {
        headers["properties"][SCHEMA_VERSION] = json!({ "type": "string", "const": version });
    }
    let content_type = match message.avro.as_ref().map(|avro| avro.encoding) {
        Some(AvroEncoding::Binary) => "avro/binary",
        Some(AvroEncoding::Json) => "avro/json",
        None => "application/json",
    };
    let mut described =
        json!({ "name": message.name, "contentType": content_type, "headers": headers });
    if let Some(schema) = message.avro_schema() {
        described["payload"] = json!({ "schemaFormat": "application/vnd.apache.avro;version=1.9.0", "schema": schema });
    } else if let Some(mut schema) = message.json_schema.clone() {
        move_references(&mut schema, location);
        described["payload"] =
            json!({ "schemaFormat": "application/schema+json;version=draft-07", "schema": schema });
    }
    described
}

/// A schema's own references count from its root, and must count from the document's.
fn move_references(schema: &mut Value, location: &str) {
    if let Some(Value::String(target)) = schema.get_mut("$ref") {
        *target = target.replacen('#', location, 1);
    }
    match schema {
        Value::Array(parts) => parts.iter_mut().for_each(|part| move_references(part, location)),
        Value::Object(parts) => parts.values_mut().for_each(|part| move_references(part, location)),
        _ => {}
    }
}

fn reference(path: &str) -> Value {
    json!({ "$ref": format!("#/{path}") })
}

/// A name that needs no escaping in a reference. Different names stay different.
fn identifier(name: &str) -> String {
    let escape = |it: char| match it {
        _ if it.is_ascii_alphanumeric() || "-_.".contains(it) => it.to_string(),
        '@' => ".v".into(),
        _ => format!("_{:X}", u32::from(it)),
    };
    name.chars().map(escape).collect()
}
