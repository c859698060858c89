use modulith_sql::SqlStore;
use modulith_sql::sea_orm::{OrmBackend, SeaOrm, insert_shared};
use sea_orm::DatabaseTransaction;

use crate::publish::address;
use crate::store::Store;
use crate::timeout::with_timeout;
use crate::{Event, Modulith, Result};

impl<DB: OrmBackend> Modulith<SeaOrm<DB>>
where
    SqlStore<DB::Dialect>: Store,
{
    /// Like [`publish_in`](Self::publish_in), for the shared reference that SeaORM's `transaction` hands out.
    pub async fn publish_within<E: Event>(
        &self,
        transaction: &DatabaseTransaction,
        event: E,
    ) -> Result<()> {
        let publisher = self.publisher();
        if let Some(events) = publisher.events_for(address(transaction), event, &self.metadata())? {
            let insert =
                insert_shared(&publisher.store, transaction, &events, &publisher.interests);
            let interests = with_timeout(publisher.config.long_timeout(), insert).await?;
            publisher.observer.expect(&events, &interests);
        }
        Ok(())
    }
}
