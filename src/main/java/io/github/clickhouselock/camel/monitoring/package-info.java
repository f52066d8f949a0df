/** Internal: health checks, JMX and meters. Not a supported API. */
@NullMarked
package io.github.clickhouselock.camel.monitoring;

import org.jspecify.annotations.NullMarked;
