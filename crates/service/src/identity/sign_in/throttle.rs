//! Limits failed sign-ins. The counts are in SQL, so they hold across replicas and restarts.

use crate::kernel::credentials::digest;
use crate::kernel::snapshot::now;
use crate::kernel::store::{Store, sql};
use crate::{Result, unavailable};
use api::Code;
use policy::Time;
use std::net::{IpAddr, Ipv6Addr};

const WINDOW_MINUTES: Time = 15;
/// The tightest limit is on a pair, so that a stranger can't easily lock a person out.
const PER_EMAIL_AND_ADDRESS: i64 = 10;
const PER_EMAIL: i64 = 100;
const PER_ADDRESS: i64 = 300;

/// Counts as failed from its start, so that parallel guesses can't slip past the limit.
pub struct Attempt<'a> {
    store: &'a Store,
    keys: [String; 3],
}

impl<'a> Attempt<'a> {
    pub async fn begin(store: &'a Store, email: &str, from: IpAddr) -> Result<Self> {
        let email = digest(email);
        let address = network(from);
        let attempt = Self { store, keys: [format!("{email} {address}"), email, address.to_string()] };
        if attempt.count().await.map_err(unavailable)? {
            return Ok(attempt);
        }
        Err(Code::TooManyTries.because(format!("Too many failed sign-ins. Try again in {WINDOW_MINUTES} minutes.")))
    }

    pub async fn succeed(self) -> Result<()> {
        let [pair, email, address] = &self.keys;
        let refund = sql!(
            "UPDATE sign_in_attempts SET attempts = CASE WHEN key = $1 THEN 0 ELSE attempts - 1 END
             WHERE key IN ($1, $2, $3)",
            pair,
            email,
            address,
        );
        self.store.execute(refund).await.map(drop)
    }

    /// False, and nothing counted, if it is past a limit.
    async fn count(&self) -> sqlx::Result<bool> {
        let (mut transaction, _) = self.store.begin_write().await?;
        let window = WINDOW_MINUTES * 60_000_000;
        // A count from the future was made while the clock was wrong.
        sql!("DELETE FROM sign_in_attempts WHERE since < $1 OR since > $2", now() - window, now() + window)
            .execute(&mut transaction)
            .await?;
        for (key, limit) in self.keys.iter().zip([PER_EMAIL_AND_ADDRESS, PER_EMAIL, PER_ADDRESS]) {
            let count = sql!(
                "INSERT INTO sign_in_attempts (key, since, attempts) VALUES ($1, $2, 1)
                 ON CONFLICT (key) DO UPDATE SET attempts = sign_in_attempts.attempts + 1 RETURNING attempts",
                key,
                now(),
            );
            if count.fetch_value::<i64>(&mut transaction).await? > limit {
                return transaction.rollback().await.map(|()| false);
            }
        }
        transaction.commit().await.map(|()| true)
    }
}

pub async fn forget(store: &Store, email: &str) -> Result<()> {
    store.execute(sql!("DELETE FROM sign_in_attempts WHERE key LIKE $1", digest(email) + "%")).await.map(drop)
}

/// One subscriber has a whole /64 of IPv6 addresses.
fn network(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() & !u128::from(u64::MAX)).into(),
        address => address,
    }
}
