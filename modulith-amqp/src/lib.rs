//! The transports for RabbitMQ, over AMQP 0-9-1, and for JMS brokers, over AMQP 1.0.

#[cfg(any(feature = "rabbitmq", feature = "jms"))]
mod feed;
#[cfg(feature = "jms")]
pub mod jms;
#[cfg(feature = "rabbitmq")]
pub mod rabbitmq;
#[cfg(any(feature = "rabbitmq", feature = "jms"))]
mod shared;
