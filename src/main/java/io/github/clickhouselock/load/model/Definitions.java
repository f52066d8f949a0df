package io.github.clickhouselock.load.model;

import io.github.clickhouselock.store.sql.TableName;
import java.util.Set;

/** The tables and views that a plan rests on, and the sum of their fingerprints, which changes when one is altered. */
public record Definitions(Set<TableName> tables, long fingerprint) {}
