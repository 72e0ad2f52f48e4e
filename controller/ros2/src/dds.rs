//! DDS as ROS 2 uses it: its topic names, its usual QoS profiles, and messages as raw bytes.

use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::time::Duration;

use rustdds::bytes::Bytes;
use rustdds::no_key::{
    DataWriter, Decode, DefaultDecoder, DeserializerAdapter, SerializerAdapter, SimpleDataReader,
};
use rustdds::policy::{Durability, History, Reliability, ResourceLimits};
use rustdds::{
    DomainParticipant, DomainParticipantBuilder, Publisher, QosPolicies, QosPolicyBuilder,
    RepresentationIdentifier as Form, Subscriber, TopicKind,
};
use sidestep_ros_messages::{Cdr, Kind};

use crate::graph::{Endpoint, Graph};
use crate::{Network, RosError, Topic};

/// A subscriber's queue depth. Beyond it, the oldest message is dropped.
const DEPTH: i32 = 64;

/// A QoS profile.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Qos {
    /// Lost messages are not resent. Such a subscriber matches every publisher.
    BestEffort,
    /// Lost messages are resent. Such a publisher matches every volatile subscriber.
    Reliable,
    /// Reliable and transient-local: late subscribers get earlier messages too.
    Latched,
}

impl Qos {
    fn qos(self, depth: i32) -> QosPolicyBuilder {
        let reliable = Reliability::Reliable { max_blocking_time: rustdds::Duration::ZERO };
        let (reliability, durability) = match self {
            Self::BestEffort => (Reliability::BestEffort, Durability::Volatile),
            Self::Reliable => (reliable, Durability::Volatile),
            Self::Latched => (reliable, Durability::TransientLocal),
        };
        let builder = QosPolicyBuilder::new().reliability(reliability).durability(durability);
        builder.history(History::KeepLast { depth })
    }
}

fn failed(error: impl std::fmt::Display) -> RosError {
    RosError::Dds(error.to_string())
}

/// Our participant in a DDS domain.
pub(crate) struct Participant {
    publisher: Publisher,
    subscriber: Subscriber,
    participant: DomainParticipant,
}

impl Participant {
    pub fn join(Network { domain, is_local }: Network) -> Result<Self, RosError> {
        let mut builder = DomainParticipantBuilder::new(domain);
        if is_local {
            builder = builder.with_only_networks([Ipv4Addr::LOCALHOST]);
        }
        let (participant, qos) = (builder.build().map_err(failed)?, QosPolicies::qos_none());
        Ok(Self {
            publisher: participant.create_publisher(&qos).map_err(failed)?,
            subscriber: participant.create_subscriber(&qos).map_err(failed)?,
            participant,
        })
    }

    fn topic(&self, topic: &Topic, kind: Kind) -> Result<rustdds::Topic, RosError> {
        let ((package, name), qos) = (kind.name(), QosPolicies::qos_none());
        let type_name = format!("{package}::msg::dds_::{name}_");
        self.participant
            .create_topic(topic.to_dds(), type_name, &qos, TopicKind::NoKey)
            .map_err(failed)
    }

    pub fn reader(&self, topic: &Topic, kind: Kind, how: Qos) -> Result<Reader, RosError> {
        let (topic, qos) = (self.topic(topic, kind)?, Some(how.qos(DEPTH).build()));
        self.subscriber.create_simple_datareader_no_key(&topic, qos).map(Reader).map_err(failed)
    }

    pub fn writer(&self, topic: &Topic, kind: Kind, how: Qos) -> Result<Writer, RosError> {
        // With a limit, one subscriber that never acknowledges would in the end block all others.
        let unlimited = ResourceLimits {
            max_samples: i32::MAX,
            max_instances: i32::MAX,
            max_samples_per_instance: i32::MAX,
        };
        let qos = Some(how.qos(1).resource_limits(unlimited).build());
        let topic = self.topic(topic, kind)?;
        self.publisher.create_datawriter_no_key(&topic, qos).map(Writer).map_err(failed)
    }

    /// The other participants' publishers and subscribers.
    pub fn graph(&self) -> Graph {
        let own = rustdds::RTPSEntity::guid(&self.participant).prefix;
        let endpoint = |key: rustdds::GUID, topic: &str, type_name: &str| {
            let type_name = type_name.strip_suffix('_')?.replace("::msg::dds_::", "/");
            let (kind, is_ackermann) =
                (Kind::named(&type_name), type_name.starts_with("ackermann_msgs/"));
            let endpoint = Endpoint { topic: Topic::from_dds(topic)?, kind, is_ackermann };
            (key.prefix != own).then_some(endpoint)
        };
        let readers = self.participant.discovered_readers().into_iter().filter_map(|reader| {
            let it = reader.subscription_topic_data;
            endpoint(it.key(), it.topic_name(), it.type_name())
        });
        let writers = self.participant.discovered_writers().into_iter().filter_map(|writer| {
            let it = writer.publication_topic_data;
            endpoint(it.key, &it.topic_name, &it.type_name)
        });
        Graph { readers: readers.collect(), writers: writers.collect() }
    }
}

pub(crate) struct Reader(SimpleDataReader<Vec<u8>, RawCdr>);

impl Reader {
    /// The messages that have come, the oldest first.
    pub fn take(&self) -> impl Iterator<Item = Vec<u8>> {
        self.0.drain_read_notifications();
        std::iter::from_fn(|| Some(self.0.try_take_one().ok()??.into_value())).take(DEPTH as usize)
    }
}

pub(crate) struct Writer(DataWriter<Vec<u8>, RawCdr>);

impl Writer {
    /// Publishes without blocking. A message that does not fit the queue is lost.
    pub fn write(&self, message: Cdr) {
        if let Err(error) = self.0.write(message.into_bytes(), None) {
            log::debug!("a message was lost: {error}");
        }
    }

    /// Waits for every reliable subscriber to acknowledge. Returns false on timeout.
    pub fn flush(&self, timeout: Duration) -> bool {
        self.0.wait_for_acknowledgments(timeout).unwrap_or(false)
    }
}

/// A pass-through serialiser. Messages keep their CDR encapsulation header, as in a bag.
#[derive(Clone)]
struct RawCdr;

impl SerializerAdapter<Vec<u8>> for RawCdr {
    type Error = Infallible;

    fn output_encoding() -> Form {
        Form::CDR_LE
    }

    fn to_bytes(message: &Vec<u8>) -> Result<Bytes, Infallible> {
        Ok(Bytes::copy_from_slice(&message[Cdr::HEAD.len()..]))
    }
}

impl DeserializerAdapter<Vec<u8>> for RawCdr {
    type Error = Infallible;
    type Decoded = Vec<u8>;

    fn supported_encodings() -> &'static [Form] {
        &[Form::CDR_BE, Form::CDR_LE, Form::XCDR2_BE, Form::XCDR2_LE]
    }

    fn transform_decoded(message: Vec<u8>) -> Vec<u8> {
        message
    }
}

impl DefaultDecoder<Vec<u8>> for RawCdr {
    type Decoder = Self;
    const DECODER: Self = Self;
}

impl Decode<'_, Vec<u8>> for RawCdr {
    type Error = Infallible;

    fn decode_bytes(self, fields: &[u8], form: Form) -> Result<Vec<u8>, Infallible> {
        Ok([&form.to_bytes(), &[0, 0], fields].concat())
    }
}
