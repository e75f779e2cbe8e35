//! From a table to nf_tables' messages. Attribute numbers are those of `linux/netfilter/nf_tables.h`.

use netlink_packet_core::{DefaultNla, NLA_F_NESTED, Nla};
use netlink_packet_netfilter::nftables::{
    self as nft, Bitwise, ChainAttribute, ChainMessage, Cmp, DataAttribute, ExpressionAttribute, Expressions,
    HookNumber, Immediate, InetHookNumber, ListAttribute, Meta, MetaKey, NfTablesMessage, Operator, Payload,
    Register, RuleAttribute, RuleMessage, TableAttribute, TableMessage, Verdict, VerdictAttribute,
};

use crate::protocol::filter::{Clause, End, Hook, Kind, Rule, Table};

const SELECTED: &str = "selected";
const IP_HEADER: u32 = 1;
const TRANSPORT_HEADER: u32 = 2;
const CONNECTION_MARK: u32 = 3;
const CONNECTION_PORT: u32 = 12;
const CONNECTION_ADDRESS: u32 = 20;

pub fn named(table: &str) -> TableMessage {
    TableMessage { attributes: vec![TableAttribute::Name(table.to_owned())] }
}

/// The messages that create a table, in the order in which the kernel needs them.
pub fn creation(table: &Table) -> Vec<NfTablesMessage> {
    let mut messages = vec![NfTablesMessage::NewTable(named(&table.name))];
    messages.extend(chain(table, SELECTED, Vec::new(), &table.selected));
    messages.extend((0..table.groups.len()).flat_map(|index| chain(table, &group(index), Vec::new(), &[])));
    messages.extend(regrouping(&table.name, &table.groups));
    for hook in &table.hooks {
        let number = match hook {
            Hook::Prerouting => InetHookNumber::PreRouting,
            Hook::Input => InetHookNumber::LocalIn,
            Hook::Forward => InetHookNumber::Forward,
            Hook::Output => InetHookNumber::LocalOut,
            Hook::Postrouting => InetHookNumber::PostRouting,
        };
        let place = vec![
            nft::Hook::Number(HookNumber::Inet(number)),
            nft::Hook::Priority(table.priority.cast_unsigned()),
        ];
        let kind = match table.kind {
            Kind::Filter => "filter",
            Kind::Nat => "nat",
        };
        let hooked = vec![ChainAttribute::Hook(place), ChainAttribute::Type(kind.to_owned())];
        messages.extend(chain(table, &format!("on_{hook:?}").to_lowercase(), hooked, &table.rules));
    }
    messages
}

fn chain(table: &Table, name: &str, hooked: Vec<ChainAttribute>, rules: &[Rule]) -> Vec<NfTablesMessage> {
    let mut attributes =
        vec![ChainAttribute::Table(table.name.clone()), ChainAttribute::Name(name.to_owned())];
    attributes.extend(hooked);
    let rules = rules.iter().map(|rule| appended(&table.name, name, rule));
    [NfTablesMessage::NewChain(ChainMessage { attributes })].into_iter().chain(rules).collect()
}

fn group(index: usize) -> String {
    format!("group_{index}")
}

fn within(table: &str, chain: &str) -> Vec<RuleAttribute> {
    vec![RuleAttribute::Table(table.to_owned()), RuleAttribute::Chain(chain.to_owned())]
}

fn appended(table: &str, chain: &str, rule: &Rule) -> NfTablesMessage {
    let mut attributes = within(table, chain);
    attributes.push(RuleAttribute::Expressions(
        rule.iter().copied().flat_map(expressions).map(Into::into).collect(),
    ));
    NfTablesMessage::NewRule(RuleMessage { attributes })
}

/// The messages that empty each group and fill it again.
pub fn regrouping(table: &str, groups: &[Vec<Rule>]) -> Vec<NfTablesMessage> {
    let mut messages = Vec::new();
    for (index, rules) in groups.iter().enumerate() {
        messages.push(NfTablesMessage::DeleteRule(RuleMessage { attributes: within(table, &group(index)) }));
        messages.extend(rules.iter().map(|rule| appended(table, &group(index), rule)));
    }
    messages
}

/// Every expression works on the first register. Marks are in the processor's byte order, and what
/// comes from a packet is in the network's.
fn expressions(clause: Clause) -> Vec<Expressions> {
    use Operator::{Equal, LessThan, NotEqual};
    let address = |end, operator, range: ipnet::Ipv4Net| {
        let field = load(IP_HEADER, if end == End::Source { 12 } else { 16 }, 4);
        vec![field, mask(&range.netmask().octets(), &[0; 4]), compare(operator, &range.network().octets())]
    };
    let port = |end, operator, port: u16| {
        let field = load(TRANSPORT_HEADER, if end == End::Source { 0 } else { 2 }, 2);
        vec![field, compare(operator, &port.to_be_bytes())]
    };
    let connection_mark = || numbered("ct", &[(1, 1), (2, CONNECTION_MARK)]);
    // Of the destination, as the connection's first packet had it.
    let original = |key: u32| {
        other("ct", vec![(1, 1u32.to_be_bytes().to_vec()), (2, key.to_be_bytes().to_vec()), (3, vec![0])])
    };
    // The kernel orders values as strings of bytes, so a number needs its high byte first.
    let below = |limit: u32| {
        let turned = numbered("byteorder", &[(1, 1), (2, 1), (3, 1), (4, 4), (5, 4)]);
        [turned, compare(LessThan, &limit.to_be_bytes())]
    };
    match clause {
        Clause::Address(end, range) => address(end, Equal, range),
        Clause::NotAddress(end, range) => address(end, NotEqual, range),
        Clause::Protocol(protocol) => vec![meta(MetaKey::L4Proto), compare(Equal, &[protocol as u8])],
        Clause::Port(end, number) => port(end, Equal, number),
        Clause::NotPort(end, number) => port(end, NotEqual, number),
        Clause::TcpFlags { among, set } => {
            vec![load(TRANSPORT_HEADER, 13, 1), mask(&[among], &[0]), compare(Equal, &[set])]
        }
        Clause::IcmpUnreachable => vec![load(TRANSPORT_HEADER, 0, 1), compare(Equal, &[3])],
        Clause::LeavesMachine => vec![meta(MetaKey::Oifname), compare(Equal, b"eth0\0")],
        Clause::MarkBelow(limit) => [meta(MetaKey::Mark)].into_iter().chain(below(limit)).collect(),
        Clause::MarkHas(bit) => {
            vec![meta(MetaKey::Mark), mask(&bit.to_ne_bytes(), &[0; 4]), compare(NotEqual, &[0; 4])]
        }
        Clause::ConnectionLacks(bit) => {
            vec![connection_mark(), mask(&bit.to_ne_bytes(), &[0; 4]), compare(Equal, &[0; 4])]
        }
        Clause::OpenedTo(address) => vec![original(CONNECTION_ADDRESS), compare(Equal, &address.octets())],
        Clause::OpenedToPort(port) => vec![original(CONNECTION_PORT), compare(Equal, &port.to_be_bytes())],
        Clause::Chance(share) => {
            [numbered("numgen", &[(1, 1), (2, 10_000), (3, 1)])].into_iter().chain(below(share)).collect()
        }
        Clause::Count => vec![numbered("counter", &[])],
        Clause::MarkConnection(bit) => vec![
            connection_mark(),
            mask(&(!bit).to_ne_bytes(), &bit.to_ne_bytes()),
            numbered("ct", &[(2, CONNECTION_MARK), (4, 1)]),
        ],
        Clause::Select => vec![verdict(Verdict::Goto, Some(SELECTED))],
        Clause::Jump(index) => vec![verdict(Verdict::Jump, Some(&group(index)))],
        Clause::Return => vec![verdict(Verdict::Return, None)],
        Clause::Drop => vec![verdict(Verdict::Other(0), None)],
        Clause::Accept => vec![verdict(Verdict::Other(1), None)],
        Clause::Reset => vec![numbered("reject", &[(1, 1)])],
        Clause::Refuse => vec![other("reject", vec![(1, vec![0; 4]), (2, vec![3])])],
        Clause::Redirect(to) => vec![
            immediate(Register::Reg1, DataAttribute::Value(to.ip().octets().to_vec())),
            immediate(Register::Reg2, DataAttribute::Value(to.port().to_be_bytes().to_vec())),
            // Of the destination, for IPv4, with the address and the port in those registers.
            numbered("nat", &[(1, 1), (2, 2), (3, 1), (5, 2)]),
        ],
        Clause::Disguise(address) => vec![
            immediate(Register::Reg1, DataAttribute::Value(address.octets().to_vec())),
            // Of the source, for IPv4, with the address in that register.
            numbered("nat", &[(1, 0), (2, 2), (3, 1)]),
        ],
        Clause::Masquerade => vec![numbered("masq", &[])],
        // Some kernels have the target of iptables, but not nf_tables' own `queue`.
        Clause::Queue(number) => {
            let settings = [number, 1, 0, 0].map(u16::to_ne_bytes).concat();
            vec![other(
                "target",
                vec![(1, b"NFQUEUE\0".to_vec()), (2, 3u32.to_be_bytes().to_vec()), (3, settings)],
            )]
        }
    }
}

fn load(header: u32, offset: u32, length: u32) -> Expressions {
    let to = Payload::DestinationRegister(Register::Reg1);
    Expressions::Payload(vec![to, Payload::Base(header), Payload::Offset(offset), Payload::Len(length)])
}

fn meta(key: MetaKey) -> Expressions {
    Expressions::Meta(vec![Meta::DestinationRegister(Register::Reg1), Meta::Key(key)])
}

fn mask(and: &[u8], xor: &[u8]) -> Expressions {
    Expressions::Bitwise(vec![
        Bitwise::SourceRegister(Register::Reg1),
        Bitwise::DestinationRegister(Register::Reg1),
        Bitwise::Length(and.len() as u32),
        Bitwise::Mask(DataAttribute::Value(and.to_vec())),
        Bitwise::Xor(DataAttribute::Value(xor.to_vec())),
    ])
}

fn compare(operator: Operator, value: &[u8]) -> Expressions {
    let value = Cmp::Data(DataAttribute::Value(value.to_vec()));
    Expressions::Cmp(vec![Cmp::SourceRegister(Register::Reg1), Cmp::Op(operator), value])
}

fn immediate(register: Register, data: DataAttribute) -> Expressions {
    Expressions::Immediate(vec![Immediate::DestinationRegister(register), Immediate::Data(data)])
}

fn verdict(code: Verdict, chain: Option<&str>) -> Expressions {
    let mut attributes = vec![VerdictAttribute::Code(code)];
    attributes.extend(chain.map(|chain| VerdictAttribute::Chain(chain.to_owned())));
    immediate(Register::Verdict, DataAttribute::Verdict(attributes))
}

/// An expression that the library has no type for.
fn other(name: &str, attributes: Vec<(u16, Vec<u8>)>) -> Expressions {
    let attributes = attributes.into_iter().map(|(kind, value)| DefaultNla::new(kind, value)).collect();
    Expressions::Other { expression_type: name.to_owned(), attributes }
}

fn numbered(name: &str, attributes: &[(u16, u32)]) -> Expressions {
    other(name, attributes.iter().map(|(kind, value)| (*kind, value.to_be_bytes().to_vec())).collect())
}

/// The packets that a rule's counters have seen.
pub fn packets(rule: &RuleMessage) -> u64 {
    let lists = rule.attributes.iter().flat_map(|attribute| match attribute {
        RuleAttribute::Expressions(list) => list.as_slice(),
        _ => &[],
    });
    let parts = lists.flat_map(|element| match element {
        ListAttribute::Element(parts) => parts.as_slice(),
        _ => &[],
    });
    let totals = parts.flat_map(|part| match part {
        ExpressionAttribute::Data(Expressions::Other { expression_type, attributes })
            if expression_type == "counter" =>
        {
            attributes.as_slice()
        }
        _ => &[],
    });
    let number = |total: &DefaultNla| {
        let mut bytes = [0; 8];
        total.emit_value(&mut bytes);
        u64::from_be_bytes(bytes)
    };
    totals.filter(|total| total.kind() & !NLA_F_NESTED == 2 && total.value_len() == 8).map(number).sum()
}
