package sensor

var mysqlProtocol = protocol{name: "MySQL", defaultPort: "3306"}
