# Loads customers from a CSV file as a spreadsheet saves it ("CSV UTF-8"), and
# exits. An empty cell stores a null. A row that does not fit goes to a second
# file with its cause.
#
# Table: create 'crm:customers', 'info', 'limits'
# File:  data/customers.csv
input:
  file:
    paths: ["${FILE:examples/data/customers.csv}"]
    scanner:
      skip_bom:
        into:
          csv: { custom_delimiter: "${DELIMITER:,}", continue_on_error: true }

pipeline:
  processors:
    # Reads the heading "Credit Limit" as credit_limit, trims cells, and drops empty rows.
    - mapping: |
        let row = this.
          map_each_key(heading -> heading.trim().lowercase().replace_all(" ", "_")).
          map_each(cell -> if cell.value.trim() == "" { null } else { cell.value.trim() })
        let readable = !errored() || error().contains("wrong number of fields")
        root = if $readable && $row.values().all(value -> value == null) {
          deleted()
        } else if $readable && !$row.exists("customer_id") {
          throw("the first line has no heading Customer ID; remove any title above it, or set DELIMITER")
        } else if $row.updated_at.or("").re_match("^[0-9.]+$") {
          # A spreadsheet's day number would pass for epoch milliseconds.
          throw("Updated At is a plain number; format it as yyyy-mm-dd hh:mm:ss")
        } else { $row }

output:
  hbase_upsert:
    zookeeper_quorum: ${ZOOKEEPER:localhost:2181}
    table: crm:customers
    row_key: { field: customer_id }
    families:
      info:
        name: STRING
        tier: STRING
        country: STRING
      limits:
        credit_limit: DECIMAL(12,2)
        updated_at: TIMESTAMP(3)
    absent: error # a missing heading must not load half of each row
    give_up_after: 10m
    dead_letter:
      file: { path: "${REJECTS:rejects.jsonl}", codec: lines }
      processors:
        - mapping: 'root = { "row": @csv_row + 2, "cause": @hbase_error, "cells": this }'
