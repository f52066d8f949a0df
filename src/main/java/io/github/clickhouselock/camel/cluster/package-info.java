/** Leader election for {@code master:} and {@code ClusteredRoutePolicy}. */
@NullMarked
package io.github.clickhouselock.camel.cluster;

import org.jspecify.annotations.NullMarked;
