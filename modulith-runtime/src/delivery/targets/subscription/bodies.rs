use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use crate::event::Codec;
use crate::fault::Fault;
use crate::publish::Destination;
use crate::transport::{AVRO_FINGERPRINT, AvroSchema, EVENT_TYPE, Message, Transport};

/// Turns the body of a message into plain JSON, whichever way it is encoded.
pub(crate) struct Bodies {
    /// The codecs of the linked contracts, by name and fingerprint.
    linked: HashMap<(String, String), Arc<Codec>>,
    /// The codecs of the schemas that the broker has named.
    fetched: Mutex<HashMap<AvroSchema, Arc<Codec>>>,
}

impl Bodies {
    pub fn new<'a>(destinations: impl Iterator<Item = &'a Destination>) -> Self {
        let linked = destinations.filter_map(|destination| {
            let codec = destination.codec.clone()?;
            Some(((destination.message.name.clone(), codec.fingerprint().into()), codec))
        });
        Self { linked: linked.collect(), fetched: Mutex::default() }
    }

    pub(super) async fn json(
        &self,
        transport: &dyn Transport,
        message: Message,
    ) -> Result<String, Fault> {
        match self.codec(transport, &message).await? {
            Some(codec) => codec.decode(&message.body).map_err(Fault::malformed),
            None => String::from_utf8(message.body).map_err(Fault::malformed),
        }
    }

    async fn codec(
        &self,
        transport: &dyn Transport,
        message: &Message,
    ) -> Result<Option<Arc<Codec>>, Fault> {
        let written_with = message.attribute(EVENT_TYPE).zip(message.attribute(AVRO_FINGERPRINT));
        if let Some(codec) =
            written_with.and_then(|(name, it)| self.linked.get(&(name.into(), it.into())))
        {
            return Ok(Some(codec.clone()));
        }
        let schemas = transport.schemas_of(message).await.map_err(|error| Fault::of(&*error))?;
        let fingerprint = message.attribute(AVRO_FINGERPRINT);
        let mut fetched = self.fetched.lock().unwrap_or_else(PoisonError::into_inner);
        for schema in schemas {
            let codec = match fetched.get(&schema) {
                Some(codec) => codec.clone(),
                None => Arc::new(Codec::new(&schema).map_err(Fault::malformed)?),
            };
            fetched.insert(schema, codec.clone());
            // Bytes can fit a schema that they were not written with, and then mean something else.
            if fingerprint.is_none_or(|fingerprint| fingerprint == codec.fingerprint()) {
                return Ok(Some(codec));
            }
        }
        fingerprint.map_or(Ok(None), |_| {
            Err(Fault::malformed(
                "it is Avro, and neither its topic nor a linked contract has its schema",
            ))
        })
    }
}
