/** The {@code clickhouse-lock:} component. The component, the policy and the header names are supported API; the other public types here are public only so that Camel can load them. */
@NullMarked
package io.github.clickhouselock.camel;

import org.jspecify.annotations.NullMarked;
