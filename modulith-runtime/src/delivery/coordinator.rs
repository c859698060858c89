//! Keeps the instance's lease, and moves lanes until it owns exactly its share.
//!
//! Every instance computes the same shares from the same list of members, so there is no leader.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::Instance;
use super::listener_state::ListenerState;
use crate::Result;
use crate::publish::Observer;
use crate::store::{
    Claim, Departure, Document, Hint, Lanes, Manifest, Member, Owners, stable_hash,
};
use crate::timeout::with_timeout;

const HEARTBEATS_PER_LEASE: u32 = 5;
const LONGEST_HEARTBEAT: Duration = Duration::from_secs(3);
/// While lanes are on the move or the database is away, rounds begin this often and slow down.
const HURRY: Duration = Duration::from_millis(25);
const LONGEST_HURRY: Duration = Duration::from_millis(500);

pub(super) struct Coordinator {
    instance: Arc<Instance>,
    manifest: Manifest,
    stopping: CancellationToken,
    lease_until: Instant,
    holdings: Vec<Holding>,
}

struct Holding {
    state: Arc<ListenerState>,
    owned: Lanes,
}

impl Coordinator {
    /// Joins, and takes the lanes that are free. It leaves again if `admit` refuses the members.
    pub async fn join(
        instance: Arc<Instance>,
        manifest: Manifest,
        admit: impl Fn(&[Member]) -> Result<()>,
        stopping: CancellationToken,
    ) -> Result<Self> {
        let holding =
            |state: &Arc<ListenerState>| Holding { state: state.clone(), owned: Lanes::NONE };
        let holdings = instance.notifier.states().map(holding).collect();
        let mut this = Self {
            instance: instance.clone(),
            manifest,
            stopping,
            lease_until: Instant::now(),
            holdings,
        };
        instance.with_timeout(this.enter()).await?;
        if let Err(refusal) = admit(&instance.with_timeout(instance.store.members()).await?) {
            _ = instance.with_timeout(instance.store.remove(instance.id, Departure::Left)).await;
            return Err(refusal);
        }
        instance.with_timeout(this.round()).await?;
        Ok(this)
    }

    pub async fn run(mut self) {
        let instance = self.instance.clone();
        while instance.panicked("the heartbeat", self.keep_lease()).await {}
    }

    async fn keep_lease(&mut self) {
        let lease = self.instance.config.lease;
        let heartbeat = (lease / HEARTBEATS_PER_LEASE).min(LONGEST_HEARTBEAT);
        let (mut pause, mut hurry, mut was_cut_off) = (Duration::ZERO, HURRY, false);
        loop {
            _ = tokio::time::timeout(pause, self.instance.notifier.members_changed()).await;
            let round = with_timeout(lease / 2, self.round()).await;
            self.instance.incidents.lease.note(&round);
            if was_cut_off && round.is_ok() {
                self.instance.notifier.check_connections();
            }
            match &round {
                Ok(_) if was_cut_off && self.instance.outage.close() => {
                    tracing::info!("the database answers again");
                }
                Err(error) if self.instance.outage.allow().is_some() => {
                    tracing::warn!(%error, "cannot renew the lease; delivery stops when it runs out and resumes by itself");
                }
                _ => {}
            }
            was_cut_off = round.is_err();
            let settled = round.unwrap_or(false);
            hurry = if settled { HURRY } else { (hurry * 2).min(LONGEST_HURRY) };
            pause = if settled { heartbeat } else { hurry.min(heartbeat) };
            // Bounds the rate of rounds when wake-ups ask for them in a tight loop.
            tokio::time::sleep(HURRY.min(pause) / 5).await;
        }
    }

    async fn enter(&mut self) -> Result<()> {
        let Instance { id, store, config, .. } = &*self.instance;
        let asked = Instant::now();
        store.join(*id, &self.manifest, config.lease).await?;
        store.send_hint(&Hint::Members).await?;
        self.extend_lease(asked);
        Ok(())
    }

    /// Counts from before the request, and keeps a margin for clocks that run at different rates.
    fn extend_lease(&mut self, asked: Instant) {
        self.lease_until = asked + self.instance.config.lease.mul_f64(0.9);
        for holding in &self.holdings {
            holding.state.with(|scheduler, _| scheduler.lease_until(self.lease_until));
        }
    }

    /// Returns whether the instance now owns exactly its share.
    async fn round(&mut self) -> Result<bool> {
        let instance = self.instance.clone();
        let Instance { id, store, config, .. } = &*instance;
        let asked = Instant::now();
        let renewed = store.renew(*id, config.lease, self.stopping.is_cancelled()).await?;
        let was_away = Instant::now() >= self.lease_until;
        if renewed {
            self.extend_lease(asked);
        } else {
            tracing::warn!(
                "other instances took this one for dead; it cancels its runs and joins again"
            );
            for holding in &mut self.holdings {
                holding.set_owned(Lanes::NONE, Lanes::NONE);
                holding.state.cancel_runs();
            }
            self.enter().await?;
        }

        // In every round, since after lost commits they may list lanes that this instance has given up.
        let owners = Owners::load(&**store).await?;
        let mut members = store.members().await?;
        // After an outage of the database everyone looks dead. Give the others a heartbeat's time.
        if !was_away && members.iter().any(|member| !member.alive) {
            for dead in members.iter().filter(|member| !member.alive) {
                tracing::warn!(
                    instance = dead.manifest.name,
                    "an instance is dead; its work is taken over"
                );
                store.remove(dead.id, Departure::Evicted).await?;
            }
            store.send_hint(&Hint::Members).await?;
            members = store.members().await?;
        }
        let settled = self.rebalance(owners, &members).await?;
        instance.members.send_if_modified(|known| std::mem::replace(known, members) != *known);
        Ok(settled)
    }

    /// Takes what is free of its share, and gives up the other lanes that it no longer uses.
    async fn rebalance(&mut self, before: Owners, members: &[Member]) -> Result<bool> {
        let Instance { id, store, notifier, .. } = &*self.instance;
        let (mut owners, mut claims, mut is_settled) = (before.clone(), Vec::new(), true);
        for holding in &mut self.holdings {
            let target = share(&holding.state.listener, *id, members);
            let in_use = holding.state.with(|scheduler, now| {
                scheduler.aim_for(target, now);
                scheduler.in_use()
            });
            let wanted = target | (holding.owned & in_use);
            holding.set_owned(holding.owned & wanted, Lanes::NONE);
            let claim = owners.claim(*id, &holding.state.listener, wanted, members);
            is_settled &= claim.lanes == target;
            claims.push(claim);
        }
        // Lanes that are still listed as ours from before an eviction need a write too.
        let is_as_held =
            claims.iter().map(|it| it.lanes).eq(self.holdings.iter().map(|it| it.owned));
        if is_as_held && owners == before {
            return Ok(is_settled);
        } else if !owners.save(&**store).await? {
            return Ok(false);
        }
        for (holding, Claim { lanes, inherited }) in self.holdings.iter_mut().zip(claims) {
            holding.set_owned(lanes, inherited - holding.owned);
        }
        notifier.poll_now();
        store.send_hint(&Hint::Members).await.map(|()| is_settled)
    }
}

impl Holding {
    fn set_owned(&mut self, lanes: Lanes, inherited: Lanes) {
        if lanes != self.owned {
            self.owned = lanes;
            self.state.with(|scheduler, _| scheduler.own(lanes, inherited));
        }
    }
}

/// Deals a listener's lanes out to its instances in turn. Each listener starts with another
/// instance, so that the remainders even out.
fn share(listener: &str, instance: Uuid, members: &[Member]) -> Lanes {
    let peers: Vec<_> = members.iter().filter(|member| member.delivers(listener)).collect();
    let Some(seat) = peers.iter().position(|peer| peer.id == instance) else {
        return Lanes::NONE;
    };
    let first = stable_hash(listener) as usize % peers.len();
    Lanes::ALL.iter().filter(|lane| (first + lane.index()) % peers.len() == seat).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Lane;

    #[test]
    fn shares_cover_every_lane_once_and_differ_by_at_most_one() {
        for count in 1..=40 {
            let manifest = Manifest {
                delivers: true,
                listeners: [("a".into(), Default::default())].into(),
                ..Manifest::default()
            };
            let member = |id| Member {
                id: Uuid::from_u128(id),
                alive: true,
                leaving: false,
                manifest: manifest.clone(),
            };
            let members: Vec<_> = (0..count).map(member).collect();
            let shares: Vec<_> =
                members.iter().map(|member| share("a", member.id, &members)).collect();

            assert_eq!(shares.iter().fold(Lanes::NONE, |all, &share| all | share), Lanes::ALL);
            assert_eq!(shares.iter().map(|share| share.len()).sum::<usize>(), Lane::COUNT);
            assert!(
                shares.iter().all(|share| share.len().abs_diff(Lane::COUNT / members.len()) <= 1)
            );
        }
    }
}
